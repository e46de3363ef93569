"""Turns a message from C++ (include/ascdist/wire.h) into a Python function, once for each place that sends one."""

import ctypes
import re
import struct
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache, reduce
from importlib import import_module
from typing import Any, NamedTuple, Protocol

import numpy as np

from ascdist.asc.dtypes import DataType
from ascdist.ascendc.forwarding import RAW
from ascdist.errors import Unsupported

Mailbox = Any
"""A writable buffer that holds a message."""


class Node(IntEnum):
    EXPRESSION, VALUE, TYPE, MEMBER, STRING, LIST, RESULT = range(7)


class Item(ctypes.Structure):
    _fields_ = (("word", ctypes.c_uint64), ("text", ctypes.c_uint64), ("node", ctypes.c_uint64))


class Message(ctypes.Structure):
    _fields_ = (
        ("key", ctypes.c_uint64),
        ("reply", ctypes.c_uint64 * 8),
        ("items", ctypes.c_uint32),
        ("frames", ctypes.c_uint32),
        ("item", Item * 160),
        ("frame", ctypes.c_uint64 * 64),
    )


class Peer(Protocol):
    """The C++ side: a kernel in this process, or `main` in its own."""

    objects: list[Any]
    """What `ascdist::Object` handles stand for."""

    def string(self, address: int) -> str: ...


class Forwarded(NamedTuple):
    run: Callable[[Peer, Any, Mailbox], None]
    """Takes the peer, the core or the host, and the mailbox, in which it leaves the reply."""
    raw: bool
    roots: frozenset[str]


_PACKAGES = {"asc": "ascdist.asc", "c_api": "ascdist.c_api", "bindings": "ascdist.ascendc.bindings"}
_ROOT = re.compile(r"(?<![\w.'])(asc|c_api|bindings|core|host)\.(\w+)")
_GAP = re.compile(r"\$(\d+)")
_FORMATS = {"bool": "?", "float16": "e", "float32": "f", "float64": "d"} | {
    f"{'u' * code.isupper()}int{8 * struct.calcsize(code)}": code for code in "bhiqBHIQ"
}
_REPLY = Message.reply.offset
_WORD = (1 << 64) - 1
_put_word = struct.Struct("Q").pack_into


def resolve(path: str) -> Any:
    """What a dotted name in a header stands for."""
    root, *attributes = path.split(".")
    if root == "bindings":
        import_module(f"{_PACKAGES[root]}.{attributes[0]}")
    return reduce(getattr, attributes, import_module(_PACKAGES[root]))


def forwarded(message: Message, peer: Peer) -> Forwarded:
    items = message.item[: message.items]
    lengths = tuple(item.word if item.node == Node.LIST else 0 for item in items)
    return _compile(tuple((Node(item.node), peer.string(item.text)) for item in items), lengths)


@cache
def _compile(shape: tuple[tuple[Node, str], ...], lengths: tuple[int, ...]) -> Forwarded:
    names: dict[str, Any] = {}
    formats = ["24x"] * len(shape)
    variables: list[str] = []
    roots = set()

    def constant(value: Any) -> str:
        names[name := f"constant{len(names)}"] = value
        return name

    def variable(position: int, code: str) -> str:
        formats[position] = f"{code}{ctypes.sizeof(Item) - struct.calcsize(code)}x"
        variables.append(f"word{position}")
        return variables[-1]

    def source(positions: Iterator[int]) -> str:
        position = next(positions)
        node, text = shape[position]
        if node is Node.EXPRESSION:
            for root, attribute in _ROOT.findall(text):
                roots.add(root)
                if root in _PACKAGES:
                    resolve(f"{root}.{attribute}")
                    names[root] = import_module(_PACKAGES[root])
            fillers = [source(positions) for _ in set(_GAP.findall(text))]
            return f"({_GAP.sub(lambda gap: fillers[int(gap[1])], text.removeprefix(RAW))})"
        if node is Node.LIST:
            return f"[{', '.join(source(positions) for _ in range(lengths[position]))}]"
        if node is Node.TYPE:
            return constant(_element_type(text))
        if node is Node.MEMBER:
            return f"{constant(_members(text))}({variable(position, 'q')})"
        if node is Node.STRING:
            return f"peer.string({variable(position, 'Q')})"
        if text in _FORMATS:
            return variable(position, _FORMATS[text])
        return f"{constant(np.frombuffer)}({variable(position, '8s')}, {constant(_element_type(text).numpy)})[0]"

    call = source(iter(range(len(shape))))
    if shape[-1][0] is Node.RESULT:
        call = f"{constant(_replier(shape[-1][1]))}(peer, mailbox, {call})"
    unpack = constant(struct.Struct(f"<{Message.item.offset}x{''.join(formats)}").unpack_from)
    context = "host" if "host" in roots else "core"
    # Only our headers' expressions are compiled; a kernel's own values arrive through the mailbox.
    exec(f"def run(peer, {context}, mailbox):\n [{', '.join(variables)}] = {unpack}(mailbox)\n {call}", names)
    return Forwarded(names["run"], shape[0][1].startswith(RAW), frozenset(roots))


def _element_type(name: str) -> DataType:
    try:
        return DataType(name)
    except ValueError:
        raise Unsupported(f"uses values of type `{name}`, which is not modelled") from None


@cache
def _members(path: str) -> Callable[[int], IntEnum]:
    return cache(resolve(path))


@cache
def _replier(kind: str) -> Callable[[Peer, Mailbox, Any], None]:
    """How to hand back a result of the kind that the C++ caller asked for."""
    from ascdist.ascendc.bindings.pointers import pointer_to

    def put_integers(_peer: Peer, mailbox: Mailbox, values: Any) -> None:
        struct.pack_into(f"{len(values)}Q", mailbox, _REPLY, *(int(value) & _WORD for value in values))

    def put_object(peer: Peer, mailbox: Mailbox, value: Any) -> None:
        _put_word(mailbox, _REPLY, len(peer.objects))
        peer.objects.append(value)

    if kind == "integers":
        return put_integers
    if kind == "object":
        return put_object
    if kind == "tensor":
        return lambda peer, mailbox, tensor: put_integers(peer, mailbox, (tensor.position, tensor.address, tensor.end))
    if kind == "pointer":
        return lambda _, mailbox, value: _put_word(mailbox, _REPLY, pointer_to(value))
    if (dtype := _element_type(kind)).is_int():
        return lambda _, mailbox, value: _put_word(mailbox, _REPLY, int(value) & _WORD)
    return lambda _, mailbox, value: struct.pack_into("8s", mailbox, _REPLY, np.array(value, dtype.numpy).tobytes())
