"""Turns preprocessed Ascend C into C++. Every token stays on its line, so g++'s messages and line tables hold."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from ascdist.ascendc.initialisers import array_initialisers
from ascdist.ascendc.specialisations import constrained_overloads
from ascdist.ascendc.tokens import Token, closing, edited, split_at_commas, tokenize
from ascdist.ascendc.vendor import is_vendors
from ascdist.hardware.kernel_types import KernelType, find_kernel_type
from ascdist.hardware.memory import Space

_LOCAL_SPACES = {
    "__ubuf__": Space.UB,
    "__local_mem__": Space.UB,
    "__cbuf__": Space.L1,
    "__ca__": Space.L0A,
    "__cb__": Space.L0B,
    "__cc__": Space.L0C,
    "__biasbuf__": Space.BT,
    "__fbuf__": Space.FB,
}
_ERASED = {"__gm__", "__vector__", "__cube__", "__kfc_workspace__", "__restrict__", "__restrict"}
_PLACES = {"[aicore]", "[host, aicore]", "[host,aicore]"}
_INLINED = {"__builtin_memcpy", "__builtin_memmove", "__builtin_memset"}
"""These would touch memory with no hook."""
_WITH_ARGUMENTS = {"__mix__", "__schedmode__", "KERNEL_TASK_TYPE_DEFAULT"}
_QUALIFIERS = {"const", "volatile", "struct", "class", "enum", "typename"}
_QUALIFIERS |= _ERASED | _LOCAL_SPACES.keys()
_TYPE_WORDS = {"void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"}
_STATIC_CONSTANT = {"static", "constexpr"}
_SETTINGS = ("Config", "Trait", "SpecificMode")
"""How the names of the structs end that the API takes as template arguments, by reference."""
_CUBE_WORDS = ("Mmad", "asc_mmad", "Fixpipe", "LoadData", "REGIST_MATMUL_OBJ", "__ca__", "__cbuf__", "A1", "TSCM")
_VECTOR_WORDS = ("VECIN", "VECOUT", "VECCALC", "REGIST_MATMUL_OBJ", "__ubuf__", "UB", "GetSubBlockIdx")


@dataclass(frozen=True)
class Rewritten:
    text: str
    tokens: list[Token]
    """Of the user's files, before the rewrite."""
    kernel_types: set[KernelType | None]
    """None stands for a kernel whose type only the compiler can work out."""


@dataclass
class _Head:
    """What the declarations of one kernel say about it."""

    kernel_type: str = ""
    """A C++ expression for a string, or for the two numbers of `__mix__`."""
    known_type: KernelType | None = None
    schedule: str = "0"
    parameters: list[str] = field(default_factory=list)
    workspace: str = ""
    """The parameter that is marked `__kfc_workspace__`."""


def rewrite(preprocessed: str) -> Rewritten:
    return _Rewriter(preprocessed).run()


class _Rewriter:
    def __init__(self, text: str) -> None:
        self._text, self._tokens = text, tokenize(text)
        self._replaced = constrained_overloads(self._tokens)
        self._appended = array_initialisers(self._tokens)
        self._heads: dict[str, _Head] = {}
        self._kernel_types: set[KernelType | None] = set()

    def run(self) -> Rewritten:
        for position, token in enumerate(self._tokens):
            if position in self._replaced:
                continue
            if token.text in _ERASED or (token.text == "always_inline" and self._word(position - 1) in "(,"):
                self._replaced[position] = ""
            elif token.text in _WITH_ARGUMENTS and self._word(position + 1) == "(":
                self._erase(position, closing(self._tokens, position + 1))
            elif token.text in _LOCAL_SPACES:
                self._local_qualifier(position)
            elif token.text == "[" and self._spelling(position, closing(self._tokens, position) + 1) in _PLACES:
                self._erase(position, closing(self._tokens, position))
            elif token.text in _INLINED:
                self._replaced[position] = token.text.removeprefix("__builtin_")
            elif token.text == "__simd_vf__":
                self._vector_function(position)
            elif token.text in _STATIC_CONSTANT and {token.text, self._word(position + 1)} == _STATIC_CONSTANT:
                self._static_constant(position)
            elif token.text == "__global__":
                self._kernel(position)
            elif token.text == "<<<" and self._word(position - 1) != "operator":
                self._launch(position)
        changes = self._replaced | {
            position: self._replaced.get(position, self._word(position)) + text
            for position, text in self._appended.items()
        }
        return Rewritten(edited(self._text, self._tokens, changes), self._tokens, self._kernel_types)

    def _word(self, position: int) -> str:
        return self._tokens[position].text if 0 <= position < len(self._tokens) else ";"

    def _spelling(self, first: int, end: int) -> str:
        """The source between two positions, on one line."""
        source = self._text[self._tokens[first].start : self._tokens[end - 1].end] if first < end else ""
        return " ".join(line for line in source.split("\n") if not line.startswith("#"))

    def _erase(self, first: int, last: int) -> None:
        self._replaced.update(dict.fromkeys(range(first, last + 1), ""))

    def _append(self, position: int, text: str) -> None:
        self._appended[position] = self._appended.get(position, "") + text

    def _find(self, start: int, *words: str) -> int:
        """The next of these words that is outside brackets."""
        position = start
        while self._word(position) not in (*words, ";"):
            position = closing(self._tokens, position) if self._word(position) in ("(", "[", "{") else position
            position += 1
        return position

    def _launch(self, position: int) -> None:
        """On the host a kernel only notes its arguments, so `k<<<c>>>(a)` becomes `k(a), Launch(c)`."""
        end = position + 1
        while [self._word(end + n) for n in range(4)] != [">", ">", ">", "("]:
            end = self._find(end + 1, ">")
            if self._word(end) == ";":
                return
        self._erase(position, end + 2)
        self._append(closing(self._tokens, end + 3), f", ::ascdist::Launch({self._spelling(position + 1, end)})")

    def _static_constant(self, position: int) -> None:
        """g++ 12 crashes on a template's own constant as a template argument, unless its type is dependent."""
        first = last = position + 2 + (self._word(position + 2) == "const")
        while self._word(last + 1) == "::":
            last += 2
        name, starts_statement = self._word(last), self._word(position - 1) in (";", "{", "}", ":")
        if starts_statement and name.endswith(_SETTINGS) and is_vendors(name) and self._word(last + 2) in ("=", "{"):
            scope = f"ascdist_scope_{first}"
            self._replaced[position] = f"struct {scope}; {self._word(position)}"
            self._append(first - 1, f" ::ascdist::DependentOn<{scope},")
            self._append(last, ">")

    def _local_qualifier(self, position: int) -> None:
        self._replaced[position] = ""
        space = int(_LOCAL_SPACES[self._word(position)])
        before = position - 1
        while self._word(before) in ("const", "volatile", "static", "extern"):
            before -= 1
        if self._word(before) == "<" and self._word(before - 1) in ("reinterpret_cast", "static_cast"):
            self._replaced[before - 1], self._replaced[before] = "::ascdist::LocalCast", f"<{space}, "
        elif self._word(before) == "(":
            self._cast(before, space)
        elif self._word(before) in (";", "{", "}", ")"):
            self._declaration(before + 1, space)

    def _cast(self, opening: int, space: int) -> None:
        """On the chip an offset is a pointer, so `(__ubuf__ T*)offset` must gain its memory."""
        end = closing(self._tokens, opening)
        previous, following = self._word(opening - 1), self._word(end + 1)
        follows_a_name = previous.isidentifier() and previous not in ("return", "else")
        has_operand = following[0].isalnum() or following in ("(", "&", "*", "::") or following[0] == "_"
        if self._word(end - 1) == "*" and has_operand and not follows_a_name and following != "const":
            self._append(end, f"(::ascdist::LocalAddress<{space}>)")

    def _declaration(self, first: int, space: int) -> None:
        """`__ubuf__ T x[N];` becomes a reference to an array in that memory."""
        end = self._find(first, "(", "=", "{")
        if self._word(end) != ";":
            return
        declarators = list(split_at_commas(self._tokens, first, end))
        if any(self._word(position) == "*" for position in range(first, self._find(first, "["))):
            return
        for declarator in declarators:
            name = self._find(declarator.start, "[", ",") - 1
            if self._word(name + 1) != "[":
                continue
            word = self._word(name)
            if self._is_at_file_scope(first):
                value = f'::ascdist::Unsupported("an array in local memory at file scope, `{word}`")'
            elif self._word(name + 2) == "]":
                value = f"::ascdist::LocalPointer({space}, 0)"
            else:
                place = f'{space}, sizeof {word}, "{word}", __PRETTY_FUNCTION__, {name}'
                value = f"::ascdist::StaticArray({place}, {int(self._has_dynamic_memory)})"
            self._replaced[name] = f"(&{word})"
            self._append(declarator.stop - 1, f" = *(decltype(&{word})){value}")
            for position in range(first, name):
                if self._word(position) in ("static", "extern"):
                    self._replaced[position] = ""

    @cached_property
    def _has_dynamic_memory(self) -> bool:
        """Whether something in the file hands out local memory from its start."""
        words = [token.text for token in self._tokens]
        return any(
            word in ("TPipe", "LocalMemAllocator", "LocalTensor") or (word == "extern" and following in _LOCAL_SPACES)
            for word, following in pairwise(words)
        )

    def _is_at_file_scope(self, position: int) -> bool:
        depth = 0
        while position >= 0 and depth >= 0:
            position -= 1
            depth += (self._word(position) == "}") - (self._word(position) == "{")
        return position < 0 or bool({self._word(position - 1), self._word(position - 2)} & {"namespace", "extern"})

    def _vector_function(self, position: int) -> None:
        """It is one even when it is called without `asc_vf_call`."""
        self._replaced[position] = ""
        if self._word(body := self._find(position, "{")) == "{":
            self._append(body, " const ::ascdist::VectorFunction ascdist_function; if (!ascdist_function.runs) return;")

    def _kernel(self, position: int) -> None:
        self._replaced[position] = "__attribute__((used, retain))"
        first = position
        while self._word(first - 1) not in (";", "{", "}"):
            first -= 1
        opening = self._find(position, "(")
        while self._word(opening - 1) in (*_WITH_ARGUMENTS, "__attribute__"):
            opening = self._find(closing(self._tokens, opening) + 1, "(")
        if self._word(opening) != "(":
            return
        name = self._word(min(self._find(self._find(position, "void"), "<"), opening) - 1)
        end = closing(self._tokens, opening)
        body = self._find(end + 1, "{")
        head = self._heads.setdefault(name, _Head())
        self._read_attributes(head, first, body)
        if self._word(body) != "{":
            return
        del self._heads[name]
        if not head.kernel_type:
            self._default_type(head, body)
        self._name_parameters(head, opening, end)
        self._kernel_types.add(head.known_type)
        types = ", ".join(
            f"decltype({name.removesuffix('...')}){'...' * name.endswith('...')}" for name in head.parameters
        )
        about = f'{{"{name}", "{" ".join(head.parameters)}", {head.schedule}, {head.kernel_type}}}'
        arguments = ", ".join([about, *head.parameters])
        self._append(body, f" if (::ascdist_is_host()) return ::ascdist::NoteKernel<{types}>({arguments});")
        if head.workspace:
            self._append(body, f" ::SetSysWorkSpacePtr((uint8_t*){head.workspace});")

    def _read_attributes(self, head: _Head, first: int, end: int) -> None:
        for position in range(first, end):
            word = self._word(position)
            if word in ("__vector__", "__cube__"):
                head.kernel_type, head.known_type = f'"{word}"', find_kernel_type(word)
            elif word in ("__mix__", "__schedmode__") and self._word(position + 1) == "(":
                arguments = self._spelling(position + 2, closing(self._tokens, position + 1))
                if word == "__schedmode__":
                    head.schedule = arguments
                else:
                    head.kernel_type, head.known_type = f'"mix", {arguments}', find_kernel_type(f"mix({arguments})")

    def _default_type(self, head: _Head, body: int) -> None:
        """The macro in the kernel's body, else anywhere in the file, else the cores that the file has work for."""
        words = [token.text for token in self._tokens]
        for span in (range(body, closing(self._tokens, body)), range(len(words))):
            for position in span:
                if words[position] == "KERNEL_TASK_TYPE_DEFAULT":
                    name = words[closing(self._tokens, position + 1) - 1]
                    head.kernel_type, head.known_type = f'"{name}"', find_kernel_type(name)
                    return
        uses_cube = any(word in words for word in _CUBE_WORDS)
        uses_vector = any(word in words for word in _VECTOR_WORDS)
        on_vector = KernelType.MIX_0_1 if "SyncAll" in words else KernelType.VECTOR
        head.known_type = (KernelType.MIX_1_2 if uses_vector else KernelType.CUBE) if uses_cube else on_vector
        head.kernel_type = f'"inferred {head.known_type}"'

    def _name_parameters(self, head: _Head, opening: int, end: int) -> None:
        for number, span in enumerate(split_at_commas(self._tokens, opening + 1, end)):
            stop = (
                min(self._find(span.start, "=", "[", ",", ")"), span.stop) if self._has(span, "=", "[") else span.stop
            )
            words = [self._word(position) for position in range(span.start, stop)]
            plain = [word for word in words if word not in _QUALIFIERS]
            if plain in (["void"], []):
                continue
            name = plain[-1]
            if len(plain) == 1 or not name.isidentifier() or name in _TYPE_WORDS or plain[-2] == "::":
                name = f"ascdist_parameter_{number}"
                self._append(stop - 1, f" {name}")
            if "__kfc_workspace__" in words:
                head.workspace = name
            head.parameters.append(name + "..." * ("..." in plain))

    def _has(self, span: range, *words: str) -> bool:
        return any(self._word(position) in words for position in span)
