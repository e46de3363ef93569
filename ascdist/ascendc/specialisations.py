"""Member functions that are specialised inside their class, which the vendor's compiler accepts and g++ does not.

    template <int kCore = g_coreType> void Run();
    template <> void Run<AIC>() {}        becomes        template <int kCore = g_coreType> requires (kCore == AIC) ...

Of two overloads that differ in nothing else, C++ picks the constrained one, just as it would the specialisation.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ascdist.ascendc.tokens import Token, closing

_NOT_CLASSES = {"namespace", "extern"}
_TYPE_KEYWORDS = {"typename", "class", "struct", "union"}


class _Member(NamedTuple):
    """A declaration that starts with `template`. Its ranges lie inside angle brackets."""

    name: str
    parameters: range
    arguments: range | None


def constrained_overloads(tokens: list[Token]) -> dict[int, str]:
    """New text for some tokens, by position."""
    words = [token.text for token in tokens]
    changes: dict[int, str] = {}
    scopes: list[dict[str, range] | None] = [None]
    for position, word in enumerate(words):
        if word == "{":
            scopes.append(None if _opens_namespace(words, position) else {})
        elif word == "}" and len(scopes) > 1:
            scopes.pop()
        elif word == "template" and (primaries := scopes[-1]) is not None and (member := _member(tokens, position)):
            if member.parameters:
                primaries[member.name] = member.parameters
            elif member.arguments and member.name in primaries:
                parameters, arguments = (_split(tokens, span) for span in (primaries[member.name], member.arguments))
                changes[member.parameters.stop] = _constrained(list(parameters), list(arguments))
                changes |= dict.fromkeys(range(member.arguments.start - 1, member.arguments.stop + 1), "")
    return changes


def _opens_namespace(words: list[str], brace: int) -> bool:
    position = brace - 1
    while position >= 0 and words[position] not in (";", "{", "}", ")", *_NOT_CLASSES):
        position -= 1
    return position >= 0 and words[position] in _NOT_CLASSES


def _past_angles(tokens: list[Token], position: int) -> int:
    depth = 0
    while position < len(tokens) and tokens[position].text not in (";", "{"):
        depth += (tokens[position].text == "<") - (tokens[position].text == ">")
        position = 1 + (closing(tokens, position) if tokens[position].text == "(" else position)
        if not depth:
            break
    return position


def _member(tokens: list[Token], start: int) -> _Member | None:
    """None unless a function is declared here."""
    if [token.text for token in tokens[start + 1 : start + 2]] != ["<"]:
        return None
    position = _past_angles(tokens, start + 1)
    parameters, name, arguments = range(start + 2, position - 1), "", None
    while position < len(tokens) and (word := tokens[position].text) not in (";", "{", "=", "struct", "class"):
        if word == "(" and name not in ("operator", "__attribute__"):
            return _Member(name, parameters, arguments)
        if word == "<":
            end = _past_angles(tokens, position)
            arguments, position = range(position + 1, end - 1), end
        elif word == "(":
            name, position = name + "()", closing(tokens, position) + 1
        else:
            name, arguments, position = word, None, position + 1
    return None


def _split(tokens: list[Token], span: range) -> Iterator[str]:
    start = position = span.start
    while position <= span.stop:
        word = tokens[position].text
        if word == "," or position == span.stop:
            yield _spelling(tokens[start:position])
            start = position + 1
        if word == "<":
            position = _past_angles(tokens, position)
        else:
            position = 1 + (closing(tokens, position) if word == "(" else position)


def _spelling(tokens: list[Token]) -> str:
    """Tokens that touched still do, since an operator such as `==` is two of them."""
    gaps = (" " * (token.start > before.end) for before, token in zip([tokens[0], *tokens], tokens, strict=False))
    return "".join(gap + token.text for gap, token in zip(gaps, tokens, strict=True))


def _constrained(parameters: list[str], arguments: list[str]) -> str:
    """What follows `template <`. A parameter with no default takes the argument, since it may no longer be deduced."""
    declarations, conditions = [], []
    for number, parameter in enumerate(parameters):
        declared, _, default = (part.strip() for part in parameter.partition("="))
        argument = arguments[number] if number < len(arguments) else default
        words = declared.split()
        if len(words) == 1:
            words.append(f"ascdist_parameter_{number}")
        is_type = len(words) == 2 and words[0] in _TYPE_KEYWORDS
        conditions.append(f"__is_same({words[-1]}, {argument})" if is_type else f"{words[-1]} == ({argument})")
        declarations.append(f"{' '.join(words)} = {default or argument}")
    return f"{', '.join(declarations)}> requires ({' && '.join(conditions)})"
