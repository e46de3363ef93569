"""The chip presets (H1)."""

from typing import NamedTuple

from ascdist.hardware.pipes import Arch


class Chip(NamedTuple):
    name: str
    arch: Arch
    ai_cores: int


_SKUS = {
    (Arch.A2, 24): "a2 a3 910B1 910B2 910B2C 910_9381 910_9382 910_9391 910_9392",
    (Arch.A2, 20): "910B3 910B4 910B4-1 910_9362 910_9363 910_9372",
    (Arch.A5, 36): "950PR_9599 950DT_9591 950DT_9592 950DT_9595 950DT_9596 950DT_95A1 950DT_95A2",
    (Arch.A5, 32): "950 950PR_9589 950PR_958b " + " ".join(f"950DT_958{n}" for n in range(1, 9)),
    (Arch.A5, 28): "950PR_9579 950PR_957b 950PR_957c 950PR_957d " + " ".join(f"950DT_957{n}" for n in range(1, 9)),
    (Arch.A5, 16): "350_355e",
    (Arch.A5, 14): "350_354f",
    (Arch.A5, 8): "950DT_950x 950DT_950y",
    (Arch.A5, 4): "950PR_950z",
}

CHIPS = {name.lower(): Chip(name, arch, cores) for (arch, cores), names in _SKUS.items() for name in names.split()}
MOST_AI_CORES = max(chip.ai_cores for chip in CHIPS.values())


def find_chip(name: str) -> Chip | None:
    """Looks a preset up in any letter case, with or without the vendor's `Ascend` prefix."""
    return CHIPS.get(name.strip().lower().removeprefix("ascend").strip())
