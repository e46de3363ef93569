"""Array members that a constexpr constructor fills in its body.

The vendor's compiler accepts that. In C++17 g++ wants every member initialised first, so such arrays gain `{}`.
"""

from ascdist.ascendc.tokens import Token, closing

_NOT_DATA = {"static", "using", "typedef", "friend", "template", "=", "("}


def array_initialisers(tokens: list[Token]) -> dict[int, str]:
    """Text to append to some tokens, by position."""
    words = [token.text for token in tokens]
    appended: dict[int, str] = {}
    for position, word in enumerate(words[:-2]):
        if word in ("struct", "class") and words[position + 2] == "{":
            appended |= dict.fromkeys(_arrays(tokens, words[position + 1], position + 2), "{}")
    return appended


def _arrays(tokens: list[Token], name: str, opening: int) -> list[int]:
    """The last token of each array member with no initialiser, if the class has such a constructor."""
    arrays, fills = [], False
    declaration: list[str] = []
    position, end = opening + 1, closing(tokens, opening)
    while position < end:
        word = tokens[position].text
        if word == "{":
            fills |= "constexpr" in declaration and declaration[-2:] == [name, "("] and tokens[position + 1].text != "}"
        elif word == ";" and declaration[-1:] == ["["] and _NOT_DATA.isdisjoint(declaration):
            arrays.append(position - 1)
        declaration = [] if word in (";", "{") else [*declaration, word]
        position = 1 + (closing(tokens, position) if word in "([{" else position)
    return arrays if fills else []
