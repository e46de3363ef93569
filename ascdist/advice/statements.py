"""The shape of a function, the same for Python and C++: blocks of statements, and the gaps between them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple


class Shape(Enum):
    CALL = auto()
    """One call and nothing else."""
    PLAIN = auto()
    """Any other statement whose calls are all made, once."""
    OPAQUE = auto()
    """It may make a call any number of times."""
    RETURN = auto()
    JUMP = auto()
    """`break` or `continue`."""
    BRANCH = auto()
    LOOP = auto()
    SCOPE = auto()
    """Runs its one block once."""
    END = auto()
    """A closing brace, where destructors run."""


@dataclass(eq=False)
class Block:
    file: str
    owner: "Statement | None" = None
    """None for a function's body."""
    statements: list["Statement"] = field(default_factory=list)
    takes_lines: bool = True
    """False for a C++ body with no braces."""

    def add(self, shape: Shape, first: int, last: int, text: str = "") -> "Statement":
        self.statements.append(Statement(self, len(self.statements), shape, first, last, text))
        return self.statements[-1]

    def walk(self) -> Iterator["Statement"]:
        for statement in self.statements:
            yield from statement.walk()

    @property
    def function(self) -> "Block":
        return self.owner.block.function if self.owner else self


@dataclass(eq=False)
class Statement:
    block: Block = field(repr=False)
    index: int
    shape: Shape
    first: int
    last: int
    text: str
    """Its code; of a branch or a loop, the heads alone."""
    arms: list[Block] = field(default_factory=list, repr=False)
    starts_line: bool = True
    ends_line: bool = True

    def add_arm(self) -> Block:
        self.arms.append(Block(self.block.file, self))
        return self.arms[-1]

    def walk(self) -> Iterator["Statement"]:
        yield self
        for arm in self.arms:
            yield from arm.walk()

    @property
    def can_leave(self) -> bool:
        """Whether it can skip the rest of its block."""
        if self.shape is Shape.LOOP:
            return any(inner.shape is Shape.RETURN for inner in self.walk())
        nested = (inner.can_leave for arm in self.arms for inner in arm.statements)
        return self.shape in (Shape.RETURN, Shape.JUMP) or any(nested)

    @property
    def can_repeat(self) -> bool:
        return self.shape in (Shape.LOOP, Shape.OPAQUE)

    @property
    def is_alone(self) -> bool:
        return self.starts_line and self.ends_line

    @property
    def before(self) -> "Gap":
        return Gap(self.block, self.index)

    @property
    def after(self) -> "Gap":
        return Gap(self.block, self.index + 1)

    def __str__(self) -> str:
        return f"{os.path.basename(self.block.file)}:{self.first}"


class Gap(NamedTuple):
    """Where lines can be added: before one statement of a block, or after its last."""

    block: Block
    at: int

    @property
    def previous(self) -> Statement | None:
        return self.block.statements[self.at - 1] if self.at else None

    @property
    def following(self) -> Statement | None:
        rest = self.block.statements[self.at : self.at + 1]
        return rest[0] if rest and rest[0].shape is not Shape.END else None

    @property
    def takes_lines(self) -> bool:
        if previous := self.previous:
            return self.block.takes_lines and previous.ends_line and previous.shape is not Shape.END
        return self.block.takes_lines and bool(self.following and self.following.starts_line)

    def described(self, as_before: bool = False) -> str:
        """Such as "after the loop at k.py:12". `as_before` names the statement that follows, if there is one."""
        word, statement = ("before", self.following)
        if not statement or (self.previous and not as_before):
            word, statement = "after", self.previous
        assert statement
        nouns = {Shape.LOOP: "the loop at ", Shape.BRANCH: "the `if` at ", Shape.RETURN: "the `return` at "}
        return f"{word} {nouns.get(statement.shape, '')}{statement}"
