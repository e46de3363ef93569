"""`ascdist chips` and `ascdist explain`."""

import textwrap

from ascdist.config.spelling import loose, shown, suggestion
from ascdist.errors import InputError
from ascdist.findings import Kind
from ascdist.hardware.chips import CHIPS
from ascdist.hardware.pipes import Arch
from ascdist.report.explain import explain, explanations

_FAMILIES = {Arch.A2: "A2, A3", Arch.A5: "950"}
_WIDTH = 100


def chip_table() -> str:
    groups: dict[str, list[str]] = {}
    for chip in CHIPS.values():
        groups.setdefault(f"{_FAMILIES[chip.arch]:<8}{chip.ai_cores:>8}  ", []).append(chip.name)
    rows = (
        textwrap.fill(", ".join(names), _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead))
        for lead, names in groups.items()
    )
    footer = "An AI Core is one AIC and two AIVs. Names take any letter case, with or without `Ascend` in front."
    return "\n".join(("Family  AI Cores  Names", *rows, "", footer))


def explanation(written: str | None) -> str:
    """With no kind, the list of kinds."""
    if written is None:
        return "\n".join(f"{kind:<20}{entry.summary}" for kind, entry in explanations().items())
    if (kind := {loose(kind): kind for kind in Kind}.get(loose(written))) is None:
        raise InputError(f"{shown(written)} is not a kind of finding{suggestion(written, Kind)}")
    return explain(kind)
