"""What an operator's source says about itself, read from a first pass of the preprocessor."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ascdist.ascendc.tokens import Token, closing, edited, spelling, split_at_commas, tokenize

_LITERAL = re.compile(r"(0[xX][\da-fA-F]+|\d+)[uUlL]*")
_IN_A_CONSTANT = re.compile(rf"{_LITERAL.pattern}|[^\w\s]+|ascdist|IsOneOf")


class Macro(NamedTuple):
    """A use of a macro that the first pass left alone, or one of its arguments."""

    name: str
    arguments: list["Macro"]

    @property
    def number(self) -> int | None:
        return number_of(self.name)


def number_of(text: str) -> int | None:
    text = {"true": "1", "false": "0"}.get(text := text.strip("() "), text)
    with suppress(ValueError):
        return int(literal[1], 0) if (literal := _LITERAL.fullmatch(text)) else None
    return None


def key_literal(key: int) -> str:
    """`TILING_KEY_VAR`, spelled as nobody else would, so that it can be found after preprocessing."""
    return f"0X{key:016x}uLL"


class Survey:
    def __init__(self, preprocessed: str, key: int) -> None:
        self.tokens, self._key = tokenize(preprocessed), key_literal(key)
        self._words = [token.text for token in self.tokens]

    @cached_property
    def names(self) -> set[str]:
        return set(self._words)

    @cached_property
    def files(self) -> list[str]:
        return list(dict.fromkeys(token.file for token in self.tokens))

    @cached_property
    def classes(self) -> dict[str, int]:
        """Where the body of each starts."""
        words = self._words
        heads = (at for at, word in enumerate(words[:-2]) if word in ("struct", "class"))
        names = (closing(self.tokens, at + 2) + 1 if words[at + 2] == "(" else at + 1 for at in heads)
        return {words[at]: at + 1 for at in names if words[at + 1 : at + 2] in (["{"], [":"])}

    def uses(self, macro: str) -> list[Macro]:
        found = (at for at, word in enumerate(self._words[:-1]) if word == macro and self._words[at + 1] == "(")
        return [self._macro(range(at, closing(self.tokens, at + 1) + 1)) for at in found]

    def _macro(self, span: range) -> Macro:
        name = self._words[span.start]
        if len(span) < 3 or not name.isupper() or self._words[span.start + 1] != "(":
            return Macro(spelling(self.tokens[span.start : span.stop]), [])
        items = split_at_commas(self.tokens, span.start + 2, span.stop - 1)
        return Macro(name, [self._macro(item) for item in items if item])

    def tested_keys(self) -> list[int | None]:
        """Those of `TILING_KEY_IS` and `TILING_KEY_LIST`, with None for one that is not a plain number."""
        keys: list[int | None] = []
        for at in (at for at, word in enumerate(self._words) if word == self._key):
            if self._words[at - 1 : at + 4] == ["(", self._key, "=", "=", "("]:
                keys.append(number_of(spelling(self.tokens[at + 4 : closing(self.tokens, at + 3)])))
            elif self._words[at - 2] == "IsOneOf":
                items = split_at_commas(self.tokens, at + 2, closing(self.tokens, at - 1))
                keys += [number_of(spelling(self.tokens[item.start : item.stop])) for item in items]
            else:
                keys.append(None)
        return list(dict.fromkeys(keys))

    def fields_of(self, struct: str) -> list[str]:
        """The names of its own data members, as far as they can be told without a compiler."""
        start = self.classes.get(struct)
        if start is None or self._words[start] != "{":
            return []
        return list(_members(self.tokens, start + 1, closing(self.tokens, start)))


def _members(tokens: list[Token], position: int, end: int) -> Iterator[str]:
    statement: list[str] = []
    while position < end:
        word = tokens[position].text
        if word in ("{", "(", "["):
            position = closing(tokens, position)
        if word == ";" or (word == "{" and "(" in statement and "=" not in statement):
            head = re.sub(r"(=|\{|\[)[^,]*", "", " ".join(statement))
            if not re.search(r"\(|\b(static|using|typedef|enum|struct|template)\b", head):
                yield from re.findall(r"(\w+) *(?=,(?![^<]*>)|$)", head)
            statement = []
        else:
            statement.append(word)
        position += 1


def entry_name(kernel: str) -> str:
    """Kernels are often named like a function of the C library, such as `abs`, which the chip does not have."""
    return f"{kernel}_kernel" if hasattr(ctypes.CDLL("libm.so.6"), kernel) else kernel


def select_key(preprocessed: str, key: int, kernel: str, first_statement: str) -> str:
    """Makes each test of the tiling key an `if constexpr`, so that the other keys' templates are not instantiated.

    `first_statement` goes at the start of the kernel.
    """
    tokens, literal = tokenize(preprocessed), key_literal(key)
    changes: dict[int, str] = {}
    for position, token in enumerate(tokens[:-1]):
        if token.text not in ("if", kernel) or tokens[position + 1].text != "(":
            continue
        end = closing(tokens, position + 1)
        words = [token.text for token in tokens[position + 1 : end]]
        if token.text == "if" and literal in words and all(map(_IN_A_CONSTANT.fullmatch, words)):
            changes[position] = "if constexpr"
        elif token.text == kernel and _is_kernel(tokens, position):
            changes[position] = entry_name(kernel)
            if tokens[end + 1].text == "{":
                changes[end + 1] = "{" + first_statement
    return edited(preprocessed, tokens, changes)


def _is_kernel(tokens: list[Token], name: int) -> bool:
    while name and tokens[name].text not in (";", "{", "}", "__global__"):
        name -= 1
    return tokens[name].text == "__global__"
