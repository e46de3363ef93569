"""Reads cases.yaml, and turns each row into a config for each of its chips."""

from pathlib import Path
from typing import Any

import msgspec

FOLDER = Path(__file__).parent
TILE = 256


class Case(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    kernel: str
    chips: list[str | int]
    verdict: str
    also: list[str] = []
    type: str = "mix(1,2)"
    blocks: int = 1
    streams: list[int] = []
    batchmode: bool = False
    ai_cores: int | None = None
    auto_sync: bool | None = None
    args: dict[str, Any] = {}
    y: tuple[int, float | None] = (128, None)

    @property
    def is_faulty(self):
        return self.verdict not in ("proved", "passed")

    def config(self, chip):
        y_tiles, y_value = self.y
        tensors = {
            "x": {"shape": [128, TILE], "init": 1},
            "w": {"shape": [128, TILE]},
            "y": {"shape": [y_tiles, TILE]},
            "h": {"dtype": "float16", "shape": [16, 16], "init": 1},
        }
        launch = {
            "kernel": str(FOLDER / "kernels" / self.kernel),
            "type": self.type,
            "batchmode": self.batchmode,
            "args": {name: name for name in tensors} | self.args,
        }
        streams = enumerate(self.streams or [self.blocks])
        return {
            "chip": str(chip),
            "ai_cores": self.ai_cores,
            "auto_sync": self.auto_sync,
            "tensors": tensors,
            "streams": {f"s{number}": [launch | {"blocks": blocks}] for number, blocks in streams},
            "expect": {} if y_value is None else {"y": y_value},
        }


CASES = msgspec.yaml.decode((FOLDER / "cases.yaml").read_bytes(), type=list[Case])
