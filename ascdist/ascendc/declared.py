"""Calls that a config declares: each use in the source is redirected to a function that only names its operands."""

from collections.abc import Mapping
from itertools import starmap

from ascdist.ascendc.forwarding import expand
from ascdist.ascendc.tokens import Token, closing, edited, tokenize
from ascdist.config.schema import DeclaredCall

_PREFIX = "::ascdist::declared::"
_BEFORE_A_CALL = {";", "{", "}", ")", ":", "else", "do", "return"}


def declarations(calls: Mapping[str, DeclaredCall]) -> str:
    """The C++ that comes before the source."""
    types: dict[str, tuple[str, ...]] = {}
    for call in calls.values():
        types |= {name: max(fields, types.get(name, ()), key=len) for name, fields in call.types.items()}
    return "".join([*starmap(_type, types.items()), *starmap(_function, calls.items())])


def _type(name: str, fields: tuple[str, ...]) -> str:
    members = " ".join(f"int64_t {field} = 0;" for field in fields)
    takes_anything = f"template <typename... Any> constexpr {name}(Any...) {{}}"
    return f"namespace AscendC {{ struct {name} {{ {members or takes_anything} }}; }}\n"


def _function(name: str, call: DeclaredCall) -> str:
    def argument(position: int) -> str:
        return f"`std::get<{position - 1}>(given)`"

    most = max(*call.reads, *call.writes, *call.scratch, call.count or 0)
    reads, writes, scratch = (", ".join(map(argument, group)) for group in (call.reads, call.writes, call.scratch))
    count = argument(call.count) if call.count else "None"
    return expand(
        f"namespace ascdist::declared {{ template <typename... Any> void {name}(const Any&... arguments) {{"
        f' static_assert(sizeof...(Any) >= {most}, "`declare.{name}` names argument {most}, but this call has fewer");'
        f" if constexpr (sizeof...(Any) >= {most}) {{ const auto given = std::tie(arguments...);"
        f" PY(bindings.declared.call('{name}', '{call.pipe}', [{reads}], [{writes}], [{scratch}], {count}));"
        " } } }\n",
        raw=False,
    )


def redirect(preprocessed: str, calls: Mapping[str, DeclaredCall]) -> str:
    """Template arguments and braced lists are dropped, since nothing gives them a type."""
    if not any(name in preprocessed for name in calls):
        return preprocessed
    tokens = tokenize(preprocessed)
    changes: dict[int, str] = {}
    uses = [at for at, token in enumerate(tokens[:-1]) if token.text in calls and not token.file.startswith("<")]
    own = {tokens[at].text for at in uses if tokens[at - 1].text == "void"}
    for position in uses:
        opening = closing(tokens, position + 1) + 1 if tokens[position + 1].text == "<" else position + 1
        first = _start_of_name(tokens, position)
        is_call = opening < len(tokens) and tokens[opening].text == "(" and tokens[first - 1].text in _BEFORE_A_CALL
        # The source may have a function of its own by this name, often one that wraps the vendor's.
        if is_call and (first < position or tokens[position].text not in own):
            changes |= dict.fromkeys(range(first, opening), "") | {position: _PREFIX + tokens[position].text}
            changes |= _without_lists(tokens, opening)
    return edited(preprocessed, tokens, changes)


def _start_of_name(tokens: list[Token], position: int) -> int:
    if [token.text for token in tokens[position - 2 : position]] != ["AscendC", "::"]:
        return position
    return position - 3 if tokens[position - 3].text == "::" else position - 2


def _without_lists(tokens: list[Token], opening: int) -> dict[int, str]:
    changes: dict[int, str] = {}
    position, end = opening + 1, closing(tokens, opening)
    while position < end:
        last = closing(tokens, position) if tokens[position].text in ("(", "{") else position
        if tokens[position].text == "{" and tokens[position - 1].text in ("(", ","):
            changes |= dict.fromkeys(range(position, last + 1), "") | {position: "0"}
        position = last + 1
    return changes
