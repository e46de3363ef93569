"""Template tiling keys: `ASCENDC_TPL_ARGS_DECL` gives the parameters, and `ASCENDC_TPL_SEL` the sets that are built."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ascdist.ascendc.operators.dtypes import FORMAT_NUMBERS, find_type
from ascdist.ascendc.operators.survey import Macro, Survey
from ascdist.config.spelling import suggestion
from ascdist.errors import InputError

_KERNEL_TYPES = {"AIV_ONLY": 0, "AIC_ONLY": 1, "MIX_AIV_1_0": 4, "MIX_AIC_1_0": 5, "MIX_AIC_1_1": 6, "MIX_AIC_1_2": 7}
MACROS = _KERNEL_TYPES | {"UI_RANGE": 0, "UI_LIST": 1, "UI_MIX": 2} | {f"{bits}_BW": bits for bits in (1, 2, 4, 8)}
"""Each follows `ASCENDC_TPL_`."""
_OPERANDS = ("ASCENDC_TPL_INPUT", "ASCENDC_TPL_OUTPUT")


class _Parameter(NamedTuple):
    name: str
    kind: str
    bits: int
    values: list[int]
    operand: tuple[int, int] | None
    """The input (0) or output (1), and its index, whose type this is."""

    def encode(self, value: int) -> int:
        return self.values.index(value) if self.kind == "UINT" else value

    def spell(self, value: int) -> str:
        element = find_type(value) if self.kind == "DATATYPE" else None
        return element.cpp if element else str(value)


class Instance(NamedTuple):
    key: int
    arguments: str
    """In C++, with their brackets."""
    kernel_type: str | None
    tiling_struct: str | None


class TemplateKeys:
    def __init__(self, survey: Survey) -> None:
        declared = [each for use in survey.uses("ASCENDC_TPL_ARGS_DECL")[:1] for each in use.arguments[1:]]
        self.parameters = [_parameter(each) for each in declared]
        self._selections = [each for use in survey.uses("ASCENDC_TPL_SEL") for each in use.arguments]

    def instance(self, given: int | Mapping[str, Any], operand_types: Sequence[Sequence[str | None]]) -> Instance:
        """A parameter may be left out if an operand gives it, or if the others leave it one value."""
        values = self._decode(given) if isinstance(given, int) else self._named(given, operand_types)
        offers = [(each, self._offered(each)) for each in self._selections or [Macro("", [])]]
        matches = [(each, offered) for each, offered in offers if all(v in offered[n] for n, v in values.items())]
        if not matches:
            shown = ", ".join(f"{p.name}: {p.spell(values[p.name])}" for p in self.parameters if p.name in values)
            raise InputError(f"no `ASCENDC_TPL_ARGS_SEL` selects the tiling key {{{shown}}}")
        for parameter in (parameter for parameter in self.parameters if parameter.name not in values):
            choices = sorted({value for _, offered in matches for value in offered[parameter.name]})
            if len(choices) != 1:
                raise InputError(f"`tiling_key` needs `{parameter.name}`: {', '.join(map(parameter.spell, choices))}")
            values[parameter.name] = choices[0]
        key = 0
        for parameter in reversed(self.parameters):
            key = key << parameter.bits | parameter.encode(values[parameter.name])
        settings = {each.name: each.arguments[0] for each in matches[0][0].arguments if each.arguments}
        shared = [values[parameter.name] for parameter in self.parameters if parameter.kind == "KERNEL_TYPE"]
        kind = settings.get("ASCENDC_TPL_KERNEL_TYPE_SEL")
        number = shared[0] if shared else kind.number if kind else None
        struct = settings.get("ASCENDC_TPL_TILING_STRUCT_SEL")
        return Instance(
            key,
            f"<{', '.join(parameter.spell(values[parameter.name]) for parameter in self.parameters)}>",
            next((f"KERNEL_TYPE_{name}" for name, known in _KERNEL_TYPES.items() if known == number), None),
            struct.name if struct else None,
        )

    def _offered(self, selection: Macro) -> dict[str, list[int]]:
        chosen = {each.arguments[0].name: each.arguments[1:] for each in selection.arguments if each.arguments}
        return {
            p.name: [v for v in _values(p.kind, chosen[p.name]) if v in p.values] if p.name in chosen else p.values
            for p in self.parameters
        }

    def _decode(self, key: int) -> dict[str, int]:
        values, rest = dict[str, int](), key
        for parameter in self.parameters:
            rest, code = divmod(rest, 1 << parameter.bits)
            if code in (codes := list(map(parameter.encode, parameter.values))):
                values[parameter.name] = parameter.values[codes.index(code)]
        if rest or len(values) < len(self.parameters):
            raise InputError(f"tiling key {key} encodes no values of ({', '.join(p.name for p in self.parameters)})")
        return values

    def _named(self, given: Mapping[str, Any], operand_types: Sequence[Sequence[str | None]]) -> dict[str, int]:
        names = [parameter.name for parameter in self.parameters]
        for name in (name for name in given if name not in names):
            raise InputError(f"`{name}` is not a parameter of the tiling key{suggestion(name, names)}")
        values = {}
        for parameter in self.parameters:
            value = given.get(parameter.name)
            if value is None and parameter.operand:
                side, index = parameter.operand
                value = dict(enumerate(operand_types[side])).get(index)
            if value is None:
                continue
            if (number := value if isinstance(value, int) else _number(Macro(value, []))) not in parameter.values:
                choices = ", ".join(map(parameter.spell, parameter.values))
                raise InputError(f"`{parameter.name}` of the tiling key cannot be {value} (choices: {choices})")
            values[parameter.name] = number
        return values


def _parameter(declaration: Macro) -> _Parameter:
    kind = declaration.name.removeprefix("ASCENDC_TPL_").removesuffix("_DECL")
    if len(declaration.arguments) < 2:
        raise InputError(f"`{declaration.name}` does not declare a parameter of the tiling key")
    name, *rest = declaration.arguments
    bits = _known(rest.pop(0)) if kind == "UINT" else 1 if kind == "BOOL" else 8
    operands = ((_OPERANDS.index(each.name), _known(each.arguments[0])) for each in rest if each.name in _OPERANDS)
    return _Parameter(name.name, kind, bits, _values(kind, rest), next(operands, None))


def _values(kind: str, arguments: list[Macro]) -> list[int]:
    """A name that stands for no number, such as an operand, selects nothing."""
    numbers = [number for each in arguments if (number := _number(each)) is not None]
    if kind != "UINT":
        return numbers
    form, *numbers = numbers
    if form == MACROS["UI_LIST"]:
        return numbers
    end = 1 + 2 * numbers[0]
    ranges = zip(numbers[1:end:2], numbers[2:end:2], strict=False)
    return [value for first, last in ranges for value in range(first, last + 1)] + numbers[end:]


def _number(value: Macro) -> int | None:
    if value.number is not None:
        return value.number
    element = find_type(value.name)
    return element.number if element else FORMAT_NUMBERS.get(value.name.removeprefix("C_"))


def _known(value: Macro) -> int:
    if (number := _number(value)) is None:
        raise InputError(f"the tiling key's declaration has `{value.name}`, which is not a number, a type or a format")
    return number
