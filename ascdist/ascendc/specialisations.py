"""Member templates that are specialised inside their class, which the vendor's compiler accepts and g++ does not.

    template <int kCore = g_coreType> void Run();
    template <> void Run<AIC>() {}        becomes        template <int kCore = g_coreType> requires (kCore == AIC) ...

Of two functions that differ in nothing else, C++ picks the constrained one, just as it would the specialisation.
A member class gains a spare parameter instead, which makes its specialisations partial ones.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ascdist.ascendc.tokens import Token, closing, spelling

_SPARE = "ascdist_spare"
_NOT_CLASSES = {"namespace", "extern"}
_TYPE_KEYWORDS = {"typename", "class"}


class _Member(NamedTuple):
    """A declaration that starts with `template`. Its ranges lie inside angle brackets."""

    name: str
    parameters: range
    arguments: range | None
    is_class: bool = False


def constrained_overloads(tokens: list[Token]) -> dict[int, str]:
    """New text for some tokens, by position."""
    words = [token.text for token in tokens]
    changes: dict[int, str] = {}
    scopes: list[list[_Member] | None] = [None]
    for position, word in enumerate(words):
        if word == "{":
            scopes.append(None if _opens_namespace(words, position) else [])
        elif word == "}" and len(scopes) > 1:
            changes |= _rewrite(tokens, scopes.pop() or [])
        elif word == "template" and (members := scopes[-1]) is not None and (member := _member(tokens, position)):
            members.append(member)
    return changes


def _rewrite(tokens: list[Token], members: list[_Member]) -> dict[int, str]:
    # Which of two specialisations wins could change, so a name with a partial one is left for g++ to refuse.
    contested = {member.name for member in members if member.parameters and member.arguments}
    primaries: defaultdict[str, list[range]] = defaultdict(list)
    changes: dict[int, str] = {}
    for name, parameters, arguments, is_class in members:
        if parameters:
            primaries[name].append(parameters)
        elif arguments and name in primaries and name not in contested:
            primary = primaries[name][0 if is_class else -1]
            pairs = list(_pair(list(_split(tokens, primary)), list(_split(tokens, arguments))))
            changes |= dict.fromkeys(range(arguments.start - 1, arguments.stop + 1), "")
            if is_class:
                changes |= {other.stop: ", class>" for other in primaries[name]} | {primary.stop: ", class = void>"}
                changes[parameters.stop] = f"class {_SPARE}>"
                changes[arguments.stop] = f"<{', '.join(pair.argument for pair in pairs)}, {_SPARE}>"
            else:
                declared = ", ".join(pair.declared for pair in pairs)
                changes[parameters.stop] = f"{declared}> requires ({' && '.join(pair.condition for pair in pairs)})"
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
    """None unless a function or a class is declared here."""
    if [token.text for token in tokens[start + 1 : start + 2]] != ["<"]:
        return None
    position = _past_angles(tokens, start + 1)
    parameters, name, arguments = range(start + 2, position - 1), "", None
    is_class = position < len(tokens) and tokens[position].text in ("struct", "class")
    while position < len(tokens) and (word := tokens[position].text) not in (";", "{", "=", ":", "final"):
        if word == "(" and name not in ("operator", "__attribute__"):
            return _Member(name, parameters, arguments)
        if word == "<":
            end = _past_angles(tokens, position)
            arguments, position = range(position + 1, end - 1), end
        elif word == "(":
            name, position = name + "()", closing(tokens, position) + 1
        else:
            name, arguments, position = word, None, position + 1
    return _Member(name, parameters, arguments, is_class) if is_class else None


def _split(tokens: list[Token], span: range) -> Iterator[str]:
    start = position = span.start
    while position <= span.stop:
        word = tokens[position].text
        if word == "," or position == span.stop:
            yield spelling(tokens[start:position])
            start = position + 1
        if word == "<":
            position = _past_angles(tokens, position)
        else:
            position = 1 + (closing(tokens, position) if word == "(" else position)


class _Pair(NamedTuple):
    """A parameter of the primary template, and what the specialisation says of it."""

    declared: str
    argument: str
    condition: str


def _pair(parameters: list[str], arguments: list[str]) -> Iterator[_Pair]:
    for number, parameter in enumerate(parameters):
        declared, _, default = (part.strip() for part in parameter.partition("="))
        argument = arguments[number] if number < len(arguments) else default
        words = declared.split()
        if len(words) == 1:
            words.append(f"ascdist_parameter_{number}")
        is_type = len(words) == 2 and words[0] in _TYPE_KEYWORDS
        condition = f"__is_same({words[-1]}, {argument})" if is_type else f"{words[-1]} == ({argument})"
        # A parameter with no default takes its argument as one, since it may no longer be deduced.
        yield _Pair(f"{' '.join(words)} = {default or argument}", argument, condition)
