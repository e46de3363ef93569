"""Reads Ascend C source into statements.

It works on the text as written, with its macros and vendor keywords, so it looks only at brackets and control flow.
"""

import re
from bisect import bisect_right
from contextlib import suppress
from itertools import accumulate

from ascdist.advice.statements import Block, Shape, Statement
from ascdist.outline import without_c_noise

_TOKEN = re.compile(r"^[ \t]*#[ \t]*(\w*)(?:.*\\\n)*.*|\w+|\S", re.MULTILINE)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_CONDITIONALS = ("#if", "#ifdef", "#ifndef")
_ALTERNATIVES = ("#elif", "#else")
_JUMPS = {"return": Shape.RETURN, "goto": Shape.RETURN, "break": Shape.JUMP, "continue": Shape.JUMP}
_BEFORE_BODY = re.compile(r"[)\]]\s*(?:(?:const|noexcept|override|mutable|__\w+__)\s*)*(?:->[^;{}()]*)?$")
_ONE_CALL = re.compile(r"[\w:.>-]+(?:\s*template\s+\w+)?\s*(?:<.*>)?\s*\(.*\)\s*;", re.DOTALL)
_LONGEST_SIGNATURE_TAIL = 200


def cpp_functions(file: str, lines: list[str]) -> list[Block]:
    """The body of each function and lambda. One that cannot be read is left out."""
    reader = _Reader(file, lines)
    reader.find_functions(0, len(reader.words))
    return reader.functions


class _Reader:
    def __init__(self, file: str, lines: list[str]) -> None:
        self.functions: list[Block] = []
        self._file = file
        self._code = without_c_noise("".join(lines))
        self._line_ends = list(accumulate(map(len, lines)))
        self._tokens = list(_TOKEN.finditer(self._code))
        self.words = [token[0] if token[1] is None else "#" + token[1] for token in self._tokens]
        self._at = 0

    def find_functions(self, position: int, end: int) -> None:
        while position < end:
            start = self._tokens[position].start()
            head = self._code[max(start - _LONGEST_SIGNATURE_TAIL, 0) : start]
            if self.words[position] == "{" and _BEFORE_BODY.search(head):
                with suppress(IndexError):
                    self._at, body = position, Block(self._file)
                    self._read_body(body)
                    self.functions.append(body)
                    position = self._at - 1
            position += 1

    def _read_body(self, block: Block) -> None:
        if self.words[self._at] != "{":
            block.takes_lines = False
            self._read_statement(block)
            return
        self._at += 1
        while self.words[self._at] != "}":
            self._read_statement(block)
        block.add(Shape.END, self._line(self._at), self._line(self._at))
        self._at += 1

    def _read_statement(self, block: Block) -> None:
        words, start = self.words, self._at
        while words[self._at] == "#pragma" and words[self._at + 1] != "}":
            self._at += 1
        word = words[self._at]
        statement = block.add(Shape.PLAIN, self._line(start), 0)
        if word in ("if", "for", "while", "switch", "do"):
            self._read_control(statement)
        elif word in _CONDITIONALS:
            self._read_conditional(statement)
        elif word == "{" or (word.isupper() and words[self._at + 1] == "{"):
            statement.shape = Shape.SCOPE if word == "{" else Shape.OPAQUE
            self._at += word != "{"
            self._read_body(statement.add_arm())
        elif word.startswith("#"):
            self._at += 1
        else:
            self._read_simple(statement)
        statement.last = self._line(self._at - 1)
        statement.starts_line = self._line(start - 1) < statement.first
        statement.ends_line = self._line(self._at) > statement.last

    def _read_control(self, statement: Statement) -> None:
        words, word = self.words, self.words[self._at]
        statement.shape = Shape.BRANCH if word in ("if", "switch") else Shape.LOOP
        if word == "do":
            self._at += 1
            self._read_body(statement.add_arm())
            statement.text = self._read_head()
            self._at += 1
            return
        statement.text += self._read_head()
        self._read_body(statement.add_arm())
        if word == "switch":
            # Its labels are not followed, so nothing is known of what runs inside.
            statement.shape = Shape.OPAQUE
            statement.arms[-1].takes_lines = False
        elif word == "if" and words[self._at] == "else":
            self._at += 1
            if words[self._at] == "if":
                self._read_control(statement)
            else:
                self._read_body(statement.add_arm())

    def _read_head(self) -> str:
        """The keyword and its condition, which a macro such as `ASCEND_IS_AIC` gives without brackets."""
        start = self._at
        self._at += 1 + (self.words[start + 1] == "constexpr")
        self._skip()
        return self._text(start)

    def _read_conditional(self, statement: Statement) -> None:
        statement.shape, statement.text = Shape.BRANCH, self._tokens[self._at][0]
        while self.words[self._at] != "#endif":
            self._at += 1
            arm = statement.add_arm()
            while self.words[self._at] not in (*_ALTERNATIVES, "#endif"):
                if self.words[self._at] == "}":
                    raise IndexError("a brace closes across a preprocessor conditional")
                self._read_statement(arm)
        self._at += 1

    def _read_simple(self, statement: Statement) -> None:
        words, start = self.words, self._at
        outer = []
        while words[self._at] not in (";", "}"):
            outer.append(words[self._at])
            self._skip()
        end = self._at = self._at + (words[self._at] == ";")
        statement.text = self._text(start)
        has_lambda = "{" in words[start:end] and "[" in words[start:end]
        if words[start] in _JUMPS:
            statement.shape = _JUMPS[words[start]]
        elif _ONE_CALL.fullmatch(statement.text) and outer.count("(") == 1 and not has_lambda:
            statement.shape = Shape.CALL
        elif has_lambda or re.search(r"(?:\?|&&|\|\|).*\(", "".join(outer)):
            statement.shape = Shape.OPAQUE
        if has_lambda:
            self.find_functions(start, end)
            self._at = end

    def _skip(self) -> None:
        """Passes one word, or one bracket with all that it holds."""
        closer = _CLOSERS.get(self.words[self._at])
        self._at += 1
        if closer:
            while self.words[self._at] != closer:
                self._skip()
            self._at += 1

    def _text(self, start: int) -> str:
        return self._code[self._tokens[start].start() : self._tokens[self._at - 1].end()]

    def _line(self, position: int) -> int:
        return bisect_right(self._line_ends, self._tokens[position].end() - 1) + 1
