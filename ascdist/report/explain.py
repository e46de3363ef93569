"""`ascdist explain`: the rule behind each kind of finding. Run as a module, it prints docs/findings.md."""

import textwrap
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec

from ascdist.findings import Kind

_WIDTH = 100
_NAMES = "x and y are GM tensors and a and b are UB tensors, each of 256 floats"


class Explanation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    summary: str
    rule: str
    remedy: str
    example: str
    """A kernel's body as a diff: the lines marked + and - mend it."""
    launch: dict[str, Any] = {}

    @property
    def setting(self) -> str:
        blocks = self.launch.get("blocks", 1)
        launch = f"a {self.launch.get('type', 'vector')} kernel on A2" + (f", {blocks} blocks" if blocks > 1 else "")
        return launch + "".join(
            f", expecting {name} = {value}" for name, value in self.launch.get("expect", {}).items()
        )


@cache
def explanations() -> dict[Kind, Explanation]:
    return msgspec.toml.decode(files(__package__).joinpath("kinds.toml").read_bytes(), type=dict[Kind, Explanation])


def explain(kind: Kind | str) -> str:
    entry = explanations()[Kind(kind)]
    return "\n\n".join(
        (
            _filled(f"{kind}: {entry.summary}"),
            _filled(entry.rule),
            _filled(f"To fix it: {entry.remedy}"),
            _filled(f"Example ({entry.setting}), with its fix marked. {_NAMES}."),
            textwrap.indent(entry.example.rstrip(), "  "),
            "The H and R numbers are rules in docs/hardware.md.",
        )
    )


def manual() -> str:
    parts = [
        "<!-- Made by `python -m ascdist.report.explain` from ascdist/report/kinds.toml. Edit that file. -->",
        "# Kinds of finding",
        _filled(
            "`ascdist explain KIND` prints one section of this page. The H and R numbers are rules in "
            f"[hardware.md](hardware.md). Each example is a kernel's body with its fix marked; {_NAMES}. "
            "The tests run every example before and after its fix."
        ),
        "| Kind | Means |\n|---|---|\n"
        + "\n".join(f"| [`{kind}`](#{kind}) | {entry.summary} |" for kind, entry in explanations().items()),
    ]
    for kind, entry in explanations().items():
        parts += [f"## {kind}", _filled(entry.rule), _filled(f"**To fix it:** {entry.remedy}")]
        parts += [f"In {entry.setting}:", f"```diff\n{entry.example}```"]
    return "\n\n".join(parts) + "\n"


def _filled(text: str) -> str:
    return "\n\n".join(textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False) for paragraph in text.split("\n\n"))


if __name__ == "__main__":
    print(manual(), end="")
