"""Replaces `$name` with the value of a parameter."""

import re
from dataclasses import replace
from typing import Any

from ascdist.config import bounds
from ascdist.config.document import Document
from ascdist.config.spelling import loose, shown, suggestion
from ascdist.config.yaml_text import KeyPath

_WHOLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")
_INSIDE = re.compile(r"\$\$(?=\{)|\$\{(\w+)\}")


class Substitution:
    """`$name` as a whole value becomes the parameter, of any type; `${name}` inside text becomes its text."""

    def __init__(self, document: Document) -> None:
        self.uses: dict[KeyPath, str] = {}
        """For each value that came from a parameter, its name."""
        self._source = document
        self._params = next((value for key, value in document.data.items() if loose(key) == "params"), None) or {}
        self._used: set[str] = set()
        self._values = 0
        if not isinstance(self._params, dict):
            raise document.wrong(("params",), f"expected a mapping of names to values, but found {shown(self._params)}")
        # A sweep's values are overrides, which are substituted where they land.
        data = {key: value if key == "sweep" else self._walk(value, (key,), ()) for key, value in document.data.items()}
        self.document = replace(document, data=data)
        for name in sorted(document.added_params - self._used):
            choices = suggestion(name, sorted(self._params.keys() - {name}))
            raise document.wrong(("params", name), f"the config neither declares nor uses this parameter{choices}")

    def _walk(self, value: Any, path: KeyPath, within: tuple[str, ...]) -> Any:
        self._values += 1
        if self._values > bounds.VALUES:
            raise self._source.wrong(path[:2], bounds.TOO_MANY_VALUES)
        if len(path) + len(within) > bounds.NESTING:
            raise self._source.wrong(path[:2], bounds.TOO_DEEP)
        if isinstance(value, dict):
            return {key: self._walk(item, (*path, key), within) for key, item in value.items()}
        if isinstance(value, list):
            return [self._walk(item, (*path, index), within) for index, item in enumerate(value)]
        if not isinstance(value, str) or "$" not in value:
            return value
        if whole := _WHOLE.fullmatch(value):
            return self._param(whole[1] or whole[2], path, within)
        lead, rest = ("$", value[2:]) if value.startswith("$$") else ("", value)
        text = lead + _INSIDE.sub(lambda use: str(self._param(use[1], path, within)) if use[1] else "$", rest)
        if len(text) > bounds.TEXT_CHARACTERS:
            raise self._source.wrong(path, f"this text has more than {bounds.TEXT_CHARACTERS:,} characters")
        return text

    def _param(self, name: str, path: KeyPath, within: tuple[str, ...]) -> Any:
        if name not in self._params:
            choices = suggestion(f"${name}", (f"${known}" for known in self._params))
            raise self._source.wrong(path, f"`${name}` is not under `params`{choices}")
        if name in within:
            raise self._source.wrong(path, f"`${name}` is defined through itself")
        value = self._walk(self._params[name], path, (*within, name))
        self.uses[path] = name
        self._used.add(name)
        return value
