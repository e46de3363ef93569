"""The ways in which people write one thing, and what they probably meant when it is none of them."""

import re
from collections.abc import Iterable
from contextlib import suppress

_NUMBER = re.compile(r"[-+]?(0x[\da-f_]+|(\d[\d_]*\.?\d*|\.\d+)(e[-+]?\d+)?|\.?inf|\.?nan)", re.IGNORECASE)
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LISTED = 20
_SHOWN_CHARACTERS = 80


def loose(name: str) -> str:
    """Equal for `batchmode`, `batch_mode` and `Batch-Mode`."""
    return re.sub(r"[\s_-]", "", name).lower()


def number_in(text: str) -> int | float | None:
    """Reads `8`, `5_000`, `0x10`, `1e-3` and `-inf`. A leading zero does not mean octal."""
    text = text.strip().lower()
    if _NUMBER.fullmatch(text):
        with suppress(ValueError):
            return int(text, 16 if "x" in text else 10)
        with suppress(ValueError):
            return float(text.replace(".inf", "inf").replace(".nan", "nan"))
    return None


def truth_in(text: str) -> bool | None:
    return _TRUTHS.get(text.strip().lower())


def shown(value: object) -> str:
    """A value as a message quotes it."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if isinstance(value, str | None) and not value:
        return "nothing"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    text = text if text.isprintable() else repr(text)[1:-1]
    return f"`{text[:_SHOWN_CHARACTERS]}...`" if len(text) > _SHOWN_CHARACTERS else f"`{text}`"


def suggestion(written: str, choices: Iterable[str]) -> str:
    """The end of a message: the nearest choice, and all of them if they are few."""
    from difflib import get_close_matches

    by_spelling = {choice.lower(): choice for choice in choices}
    written = written.lower()[:_SHOWN_CHARACTERS]
    completions = [spelling for spelling in by_spelling if written and spelling.startswith(written)]
    nearest = completions[:1] or get_close_matches(written, by_spelling, n=1, cutoff=0.5)
    guess = f"; did you mean `{by_spelling[nearest[0]]}`?" if nearest else ""
    names = list(by_spelling.values())
    if len(names) <= len(nearest) or (nearest and len(names) > _LISTED):
        return guess
    return f"{guess} (choices: {', '.join(names[:_LISTED])}{', ...' if len(names) > _LISTED else ''})"
