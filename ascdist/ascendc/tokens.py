"""Just enough of C++'s lexical structure to find brackets and names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      ^\#[ ](?P<line>\d+)[ ]"(?P<file>(?:\\.|[^"\\])*)"(?P<flags>[ \d]*)$
    | (?P<skipped>^\#[^\n]*)
    | (?:u8|[uUL])?R"(?P<fence>[^(\s]*)\((?s:.*?)\)(?P=fence)"
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
    | \d(?:'?[\w.])* | \w+ | <<< | :: | \.\.\. | -> | \S
    """,
    re.VERBOSE | re.MULTILINE,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    text: str
    start: int
    file: str
    line: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize(preprocessed: str) -> list[Token]:
    """The tokens that do not come from system headers, each with its place in the source."""
    tokens = []
    file, line, counted, is_system = "", 1, 0, False
    for match in _TOKEN.finditer(preprocessed):
        if match["line"]:
            file, line, counted = re.sub(r"\\(.)", r"\1", match["file"]), int(match["line"]) - 1, match.end()
            is_system = "3" in match["flags"]
        elif not is_system and not match["skipped"]:
            line += preprocessed.count("\n", counted, match.start())
            counted = match.start()
            tokens.append(Token(match[0], counted, file, line))
    return tokens


def closing(tokens: list[Token], opening: int) -> int:
    """The position of the bracket that closes the one at `opening`, or the last position if none does."""
    opener = tokens[opening].text
    closer, depth = _CLOSERS.get(opener, ">"), 0
    for position in range(opening, len(tokens)):
        depth += (tokens[position].text == opener) - (tokens[position].text == closer)
        if not depth:
            return position
    return len(tokens) - 1


def split_at_commas(tokens: list[Token], first: int, end: int) -> Iterator[range]:
    """The items of a list of declarations, in which `<` opens template arguments until an `=` is seen."""
    position = start = first
    has_value = False
    while position < end:
        text = tokens[position].text
        if text in _CLOSERS or (text == "<" and not has_value):
            position = closing(tokens, position)
        elif text == ",":
            yield range(start, position)
            start, has_value = position + 1, False
        has_value |= text == "="
        position += 1
    if start < end:
        yield range(start, end)


def edited(text: str, tokens: list[Token], changes: dict[int, str]) -> str:
    """The text with new words for the tokens at some positions. Padding keeps the columns of g++'s messages."""
    pieces: list[str] = []
    copied = 0
    for position in sorted(changes):
        token = tokens[position]
        pieces += text[copied : token.start], changes[position].ljust(len(token.text))
        copied = token.end
    return "".join([*pieces, text[copied:]])


def spelling(tokens: list[Token]) -> str:
    """Tokens that touched still do, since an operator such as `==` is two of them."""
    gaps = (" " * (token.start > before.end) for before, token in zip([*tokens[:1], *tokens], tokens, strict=False))
    return "".join(gap + token.text for gap, token in zip(gaps, tokens, strict=True))
