"""Phrases that findings and reports share."""

import re
from collections.abc import Iterable
from itertools import groupby

_CORE = re.compile(r"(aic|aiv)(\d+)(?:\.([01]))?")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def fold_cores(names: Iterable[str]) -> str:
    """`aiv0.0 to aiv31.1` is every AIV between the two; `aiv0.1, aiv1.1, ..., aiv31.1` is one of each block."""
    matches = {name: _CORE.fullmatch(name) for name in names}
    cores = sorted((match[1], int(match[2]), int(match[3] or 0), name) for name, match in matches.items() if match)
    parts = []
    for _, group in groupby(cores, key=lambda core: core[0]):
        members = list(group)
        width = len({sub_block for _, _, sub_block, _ in members})
        ranks = [(block * width + sub_block % width, name) for _, block, sub_block, name in members]
        for _, run in groupby(enumerate(ranks), key=lambda entry: entry[1][0] - entry[0]):
            run_names = [name for _, (_, name) in run]
            if len(run_names) < 4:
                parts += run_names
            elif width == 1 and "." in run_names[0]:
                parts += [*run_names[:2], "...", run_names[-1]]
            else:
                parts.append(f"{run_names[0]} to {run_names[-1]}")
    return ", ".join(parts + [name for name, match in matches.items() if not match])
