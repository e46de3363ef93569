"""Builds a source of which only a part can run, such as one tiling key of an operator.

A block that g++ rejects is replaced by a call of a marker, and the source is compiled again. The linker drops all that
the kernel does not reach, so an error counts only if its marker is still in a library.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from ascdist.ascendc.diagnostics import MissingApi, Problem, explain, problems
from ascdist.ascendc.tokens import Token, closing, edited, tokenize
from ascdist.ascendc.toolchain import ToolError
from ascdist.ascendc.toolkit import Toolkit

_MOST_ROUNDS = 12
_MARKER = re.compile(r"NotBuiltILi(\d+)E")
_BEFORE_CODE = {")", "}", "else", "do", "const", "noexcept", "override"}
_CLASS_KEYS = {"struct", "class", "union"}


@dataclass(eq=False)
class _Region:
    """A block of statements, or a whole declaration in a namespace."""

    first: int
    last: int
    parent: "_Region | None"
    name: str
    """Of the function or declaration that holds it."""

    @property
    def span(self) -> range:
        return range(self.first, self.last + 1)


@dataclass(eq=False)
class _Gap:
    name: str
    tokens: list[Token]
    problems: list[Problem] = field(default_factory=list)

    @property
    def is_block(self) -> bool:
        return self.tokens[0].text == "{"


class LenientCompiler:
    def __init__(self, tools: Toolkit) -> None:
        self._tools, self._numbers = tools, count()
        self._gaps: dict[int, _Gap] = {}
        self._bodies: list[dict[str, list[Token]]] = []

    def compile(self, run: Callable[[str], object], text: str) -> None:
        """`run` compiles a text or raises `ToolError`, which this passes on if no part can be left out."""
        outline, numbers, changes, output = None, dict[_Region, int](), dict[int, str](), ""
        for _ in range(_MOST_ROUNDS):
            try:
                run(edited(text, outline.tokens, changes) if outline else text)
            except ToolError as error:
                latest, output = str(error), f"{output}{error}\n"
            else:
                self._bodies.append(outline.unique_bodies() if outline else {})
                return
            outline, before = outline or _Outline(text), set(numbers)
            gone = {region.name for region in before if region.parent is None}
            for problem in problems(latest, str(self._tools.include)):
                if (region := outline.region_to_drop(problem, before, gone)) is None:
                    continue
                if region not in numbers:
                    numbers[region] = next(self._numbers)
                    self._gaps[numbers[region]] = _Gap(region.name, outline.tokens[region.first : region.last + 1])
                self._gaps[numbers[region]].problems.append(problem)
            if len(numbers) == len(before):
                raise ToolError("\n".join([latest, *(p.output for gap in self._causes(latest) for p in gap.problems)]))
            changes = _without(numbers)
        raise ToolError(output)

    def check(self, symbols: Iterable[str]) -> None:
        """Raises `InputError` or `MissingApi` if a part that was left out is reached."""
        reached = [self._gaps[int(marker[1])] for symbol in symbols if (marker := _MARKER.search(symbol))]
        if not reached:
            return
        reached = self._causes("".join(problem.text for gap in reached for problem in gap.problems)) + reached
        error = self._explain(reached)
        raise self._explain(reached + self._hidden_by(reached)) if isinstance(error, MissingApi) else error

    def _explain(self, gaps: list[_Gap]) -> Exception:
        output = "\n".join(dict.fromkeys(problem.output for gap in gaps for problem in gap.problems))
        return explain(output, [token for gap in gaps for token in gap.tokens], self._tools)

    def _causes(self, messages: str) -> list[_Gap]:
        """What was left out and is named in these errors, which may only follow from its own."""
        causes: list[_Gap] = []
        while True:
            named = set(re.findall(r"\w+", " ".join(re.findall(r"'([^'\n]*)'", messages))))
            more = [g for g in self._gaps.values() if g.name in named and not g.is_block and g not in causes]
            if not more:
                return causes
            causes += more
            messages = "".join(problem.text for gap in more for problem in gap.problems)

    def _hidden_by(self, reached: list[_Gap]) -> list[_Gap]:
        """The gaps in what these blocks would have called, so that one build names every missing call."""
        bodies = {name: body for each in self._bodies for name, body in each.items()}
        named, waiting = set[str](), [token for gap in reached for token in gap.tokens]
        while waiting:
            if (name := waiting.pop().text) not in named:
                named.add(name)
                waiting += bodies.get(name, ())
        return [
            gap
            for gap in self._gaps.values()
            if (gap.name in named and (gap.name in bodies or not gap.is_block))
            or any(problem.is_instantiated for problem in gap.problems)
        ]


def _without(numbers: dict[_Region, int]) -> dict[int, str]:
    changes: dict[int, str] = {}
    for region in sorted(numbers, key=lambda region: len(region.span)):
        changes |= dict.fromkeys(region.span, "")
        if region.parent:
            changes |= {region.first: f"{{ ::ascdist::NotBuilt<{numbers[region]}>();", region.last: "}"}
    return changes


class _Outline:
    def __init__(self, text: str) -> None:
        self._text, self.tokens = text, tokenize(text)
        self._words = [token.text for token in self.tokens]
        self._regions: list[_Region] = []
        self._on_line: dict[tuple[str, int], list[int]] = defaultdict(list)
        for position, token in enumerate(self.tokens):
            self._on_line[token.file, token.line].append(position)
        for first, last in self._declarations():
            self._regions.append(declaration := _Region(first, last, None, self._declared_name(first, last)))
            self._add_blocks(declaration, range(first, last))

    def unique_bodies(self) -> dict[str, list[Token]]:
        """Of the functions that share their name with no other."""
        by_name = defaultdict(list)
        for region in self._regions:
            if region.parent and not region.parent.parent:
                by_name[region.name].append(self.tokens[region.first : region.last])
        return {name: bodies[0] for name, bodies in by_name.items() if len(bodies) == 1}

    def region_to_drop(self, problem: Problem, dropped: set[_Region], gone: set[str]) -> _Region | None:
        on_line = self._on_line.get((problem.file, problem.line))
        if not on_line or problem.file.startswith("<"):
            return None
        position = min(on_line, key=lambda position: abs(self._column(position) - problem.column))
        holders = (region for region in reversed(self._regions) if region.first <= position <= region.last)
        region = next((region for region in holders if region not in dropped), None)
        if region and not region.parent and gone.isdisjoint(self._words[region.first : region.last]):
            # Without a specialisation or an overload, another one would silently take its place.
            return None if "redefinition" in problem.text or self._is_specialisation(region) else region
        return region

    def _column(self, position: int) -> int:
        start = self.tokens[position].start
        return start - self._text.rfind("\n", 0, start)

    def _declarations(self) -> Iterator[tuple[int, int]]:
        words, first, position = self._words, 0, 0
        while position < len(words):
            head = words[first : min(position, first + 2)]
            opens_scope = words[position] == "{" and ("namespace" in head or words[position - 1].startswith('"C'))
            if opens_scope or words[position] == "}":
                first = position + 1
            elif words[position] in ("{", "(", ";"):
                is_body = words[position] == "{" and words[position - 1] in _BEFORE_CODE
                position = position if words[position] == ";" else closing(self.tokens, position)
                if is_body or words[position] == ";":
                    yield first, position
                    first = position + 1
            position += 1

    def _add_blocks(self, parent: _Region, span: range) -> None:
        words, position, statement = self._words, span.start, span.start
        while position < span.stop:
            before = words[position - 1]
            is_bare = parent.parent and (before == ";" or position == span.start)
            if words[position] == "{" and (before in _BEFORE_CODE or is_bare):
                name = parent.name if parent.parent else self._function_name(statement, position)
                self._regions.append(block := _Region(position, closing(self.tokens, position), parent, name))
                self._add_blocks(block, range(position + 1, block.last))
                position = block.last
            if words[position] in (";", "}"):
                statement = position + 1
            position += 1

    def _past_template(self, position: int) -> int:
        while self._words[position : position + 2] == ["template", "<"]:
            position = closing(self.tokens, position + 1) + 1
        return position

    def _function_name(self, first: int, end: int) -> str:
        position = self._name_position(first, end)
        return self._words[position] if position else ""

    def _name_position(self, first: int, end: int) -> int | None:
        position = self._past_template(first)
        while position < end:
            if self._words[position] == "__attribute__":
                position = closing(self.tokens, position + 1)
            elif self._words[position + 1] in ("(", "=", "[", ";") and self._words[position].isidentifier():
                return position
            position += 1
        return None

    def _declared_name(self, first: int, last: int) -> str:
        """Empty for a member that is defined outside its class."""
        start = self._past_template(first)
        if start < last and self._words[start] in _CLASS_KEYS:
            return self._words[start + 1]
        position = self._name_position(first, last)
        return self._words[position] if position and self._words[position - 1] != "::" else ""

    def _is_specialisation(self, region: _Region) -> bool:
        start = self._past_template(region.first)
        is_class = start + 2 < region.last and self._words[start] in _CLASS_KEYS
        is_full = self._words[region.first : region.first + 3] == ["template", "<", ">"]
        return is_full or (is_class and self._words[start + 2] == "<")
