"""Reads `dask`, `hosts` and `files`."""

from typing import Any

from ascdist.config.entry import Entry, Reader
from ascdist.config.schema import Hosts


def _dask(entry: Entry) -> Any:
    if hasattr(entry.value, "get_executor"):
        return entry.value
    if not isinstance(entry.value, str) or not entry.value.strip():
        raise entry.expected("a scheduler's address, such as tcp://head:8786")
    return entry.word()


def _hosts(section: Entry) -> Hosts:
    if not isinstance(section.value, dict):
        raise section.expected("a mapping such as `{workers: [a, b], interface: eth0}`")
    return section.section(Hosts, {"workers": _workers, "interface": Entry.word}, required=("workers", "interface"))


def _workers(section: Entry) -> tuple[str, ...]:
    if not section.listed():
        raise section.wrong("name at least one Dask worker")
    return tuple(entry.word() for entry in section.listed())


MACHINE_READERS: dict[str, Reader] = {
    "dask": _dask,
    "hosts": _hosts,
    "files": lambda section: tuple(map(Entry.file_or_folder, section.listed())),
}


def check_machines(given: dict[str, Entry], keys: dict[str, Any]) -> None:
    if "hosts" in keys and "dask" not in keys:
        raise given["hosts"].wrong("this needs the scheduler's address: give `dask`, or pass --dask")
    if "hosts" in keys and keys.get("engine") == "inline":
        raise given["hosts"].wrong("the `inline` engine runs in one process; `--set hosts=null` runs it here")
