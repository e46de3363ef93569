"""The names of the vendor's public API, which tell a call that we lack from a mistake in the user's source."""

import re
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent
_RUNTIME_NAME = re.compile(r"acl[a-z]*[A-Z]|ACL_")


def is_vendors(name: str) -> bool:
    return name in vendor_names() or bool(_RUNTIME_NAME.match(name))


@cache
def vendor_names() -> frozenset[str]:
    return frozenset((_FOLDER / "vendor_names.txt").read_text().split())


def vendor_headers() -> list[str]:
    return (_FOLDER / "vendor_headers.txt").read_text().split()
