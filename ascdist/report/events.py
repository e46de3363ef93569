"""`--events`: JSON Lines, one line for each arrive in the order that the scheduler applied it."""

import json
from collections.abc import Iterable, Mapping


def render(events: Iterable[Mapping[str, object]]) -> bytes:
    return "".join(json.dumps(event) + "\n" for event in events).encode()
