"""Turns YAML into plain values, and remembers the line of each.

Scalars follow YAML 1.2, where PyYAML's own constructor follows 1.1 and would read the chip `910_9381` as a number,
`010` as eight and a tensor named `on` as true.
"""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ascdist.config import bounds
from ascdist.config.spelling import number_in
from ascdist.errors import InputError

KeyPath = tuple[str | int, ...]

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_STANDARD_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|map|seq|merge|timestamp|value|yaml)")
_SLIPS = {
    r"^```": "this is a Markdown fence",
    r"^ *\t": "YAML is indented with spaces, not tabs",
    r"^[^#]*[\uff1a\uff0c\u3000\u00a0\u3010\u3011\uff5b\uff5d]": "look for full-width punctuation or spaces",
    r"^[^#]*:\s*\*(?!\w)": 'a value that starts with `*` needs quotes, as in "*"',
    r'^[^#]*"[^"]*\\': "a backslash in double quotes starts an escape, so write paths with `/`",
    r"^[^#]*\$\{": "text with `${name}` needs quotes inside brackets",
    r"^\s*[\w.-]+:[^\s:]": "a key's colon needs a space after it",
}


class Parsed(NamedTuple):
    value: Any
    lines: dict[KeyPath, int]
    anchor_holders: set[str]
    """The top-level keys whose whole value is used elsewhere through aliases."""
    blanks: list[KeyPath]
    """The keys and items with nothing written after them, not even `null`."""


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def input_error(place: str, path: KeyPath, problem: str) -> InputError:
    """The one shape of a message about a config: `file:line: key: problem`."""
    return InputError(": ".join(filter(None, (place, dotted(path), problem))))


def parse_yaml(text: bytes, name: str) -> Parsed:
    """`name` is what messages call the text."""
    try:
        _check_nesting(text, name)
        root = yaml.compose(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, name) from None
    except yaml.reader.ReaderError as error:
        line = text.count(b"\n", 0, error.position) + 1
        raise InputError(f"{name}:{line}: this is not UTF-8 text ({error.reason}); save the file as UTF-8") from None
    if root is None:
        return Parsed(None, {}, set(), [])
    builder = _Builder(name)
    value = builder.build(root, (), _line(root))
    pairs = root.value if isinstance(root, MappingNode) else ()
    return Parsed(value, builder.lines, {key.value for key, node in pairs if builder.is_reused(node)}, builder.blanks)


def flow_text(value: Any) -> str:
    """One line of YAML that reads back as this value."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow_text(key)}: {flow_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow_text, value)) + "]"
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w./-]*", value) and value.lower() not in _WORDS:
        return value
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False, default=str)


def slip_in(line: str) -> str:
    """The end of a message about a line, if it shows a common slip of the keyboard."""
    return next((f" ({hint})" for pattern, hint in _SLIPS.items() if re.search(pattern, line[:500])), "")


def _check_nesting(text: bytes, name: str) -> None:
    """The composer recurses in C, where too deep a document would overflow the stack."""
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > bounds.NESTING and event.start_mark:
            raise InputError(f"{name}:{event.start_mark.line + 1}: {bounds.TOO_DEEP}")


def _syntax_error(error: yaml.MarkedYAMLError, text: bytes, name: str) -> InputError:
    lines = text.decode(errors="replace").splitlines()
    marks = [min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark]
    context = f"{error.context} (line {marks[-1] + 1}), " if error.context else ""
    # A broken key is often only noticed on the line after it.
    slip = next(filter(None, (slip_in(lines[line]) for line in (*marks, max(marks[0] - 1, 0)))), "")
    return InputError(f"{name}:{marks[0] + 1}: not valid YAML: {context}{error.problem}{slip}")


class _Builder:
    def __init__(self, name: str) -> None:
        self.lines: dict[KeyPath, int] = {}
        self.blanks: list[KeyPath] = []
        self._name = name
        self._uses: Counter[Node] = Counter()
        self._values = 0

    def build(self, node: Node, path: KeyPath, line: int) -> Any:
        self.lines[path] = line
        self._enter(node, path, len(path))
        if isinstance(node, MappingNode):
            pairs = self._pairs(node, path, len(path))
            return {key: self.build(value, (*path, key), at) for key, (at, value) in pairs.items()}
        if isinstance(node, SequenceNode):
            items = _rejoined(node.value) if node.flow_style else node.value
            return [self.build(item, (*path, index), _line(item)) for index, item in enumerate(items)]
        if _is_plain(node) and not node.value:
            self.blanks.append(path)
        return _scalar(node)

    def is_reused(self, node: Node) -> bool:
        children = [value for _, value in node.value] if isinstance(node, MappingNode) else node.value
        has_children = not isinstance(node, ScalarNode) and bool(children)
        return self._uses[node] > 1 or (has_children and all(map(self.is_reused, children)))

    def _enter(self, node: Node, path: KeyPath, depth: int) -> None:
        self._uses[node] += 1
        self._values += 1
        if depth > bounds.NESTING:
            raise self._wrong(node, path[:2], bounds.TOO_DEEP)
        if self._values > bounds.VALUES:
            raise self._wrong(node, path[:2], bounds.TOO_MANY_VALUES)
        if not _STANDARD_TAG.fullmatch(node.tag):
            raise self._wrong(node, path, f"the YAML tag `{node.tag}` has no meaning here")

    def _pairs(self, node: MappingNode, path: KeyPath, depth: int) -> dict[str, tuple[int, Node]]:
        """Each key's line and value, with `<<` merged in."""
        own: dict[str, tuple[int, Node]] = {}
        merged: dict[str, tuple[int, Node]] = {}
        for key, value in _rejoined_pairs(node.value) if node.flow_style else node.value:
            if not isinstance(key, ScalarNode):
                raise self._wrong(key, path, "a key must be plain text")
            if key.value == "<<":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(source, MappingNode):
                        raise self._wrong(key, path, "`<<` merges mappings only")
                    self._values += len(source.value)
                    self._enter(source, path, depth + 1)
                    merged = self._pairs(source, path, depth + 1) | merged
            elif key.value in own:
                raise self._wrong(
                    key, (*path, key.value), f"this key is repeated; it is also on line {own[key.value][0]}"
                )
            else:
                own[key.value] = _line(key), value
        return merged | own

    def _wrong(self, node: Node, path: KeyPath, problem: str) -> InputError:
        return input_error(f"{self._name}:{_line(node)}", path, problem)


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _scalar(node: Any) -> Any:
    text = node.value
    if node.style:
        return text
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    # `910_9381`, `inf` and `nan` may be names; where a number is wanted, they are read as one later.
    number = None if "_" in text or text.isalpha() else number_in(text)
    return text if number is None else number


def _is_plain(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style


def _is_open(node: Node) -> bool:
    return _is_plain(node) and any(node.value.count(left) > node.value.count(right) for left, right in ("()", "<>"))


def _joined(first: Node, rest: Node) -> Node:
    return ScalarNode(first.tag, f"{first.value},{rest.value}", first.start_mark, rest.end_mark)


def _rejoined(items: list[Node]) -> list[Node]:
    """Inside brackets, YAML cuts `mix(1,2)` or `add<half, 4>` in two at its comma."""
    whole: list[Node] = []
    for item in items:
        whole.append(_joined(whole.pop(), item) if whole and _is_open(whole[-1]) and _is_plain(item) else item)
    return whole


def _rejoined_pairs(pairs: list[tuple[Node, Node]]) -> list[tuple[Node, Node]]:
    """The same in braces, where the second half becomes a key with no value."""
    whole: list[tuple[Node, Node]] = []
    for key, value in pairs:
        if whole and _is_open(whole[-1][1]) and _is_plain(key) and value.value == "":
            whole[-1] = whole[-1][0], _joined(whole[-1][1], key)
        else:
            whole.append((key, value))
    return whole
