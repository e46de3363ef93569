"""The vendor's numbers for element types and formats, and the `DTYPE_*` macros of a launch."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ascdist.config.spelling import loose


class ElementType(NamedTuple):
    dtype: str
    cpp: str
    macro: str
    number: int


ELEMENT_TYPES = (
    ElementType("float32", "float", "DT_FLOAT", 0),
    ElementType("float16", "half", "DT_FLOAT16", 1),
    ElementType("int8", "int8_t", "DT_INT8", 2),
    ElementType("int32", "int32_t", "DT_INT32", 3),
    ElementType("uint8", "uint8_t", "DT_UINT8", 4),
    ElementType("int16", "int16_t", "DT_INT16", 6),
    ElementType("uint16", "uint16_t", "DT_UINT16", 7),
    ElementType("uint32", "uint32_t", "DT_UINT32", 8),
    ElementType("int64", "int64_t", "DT_INT64", 9),
    ElementType("uint64", "uint64_t", "DT_UINT64", 10),
    ElementType("float64", "double", "DT_DOUBLE", 11),
    ElementType("bool", "bool", "DT_BOOL", 12),
    ElementType("complex64", "complex64", "DT_COMPLEX64", 16),
    ElementType("bfloat16", "bfloat16_t", "DT_BF16", 27),
    ElementType("int4", "AscendC::int4b_t", "DT_INT4", 29),
    ElementType("complex32", "complex32", "DT_COMPLEX32", 33),
    ElementType("hifloat8", "hifloat8_t", "DT_HIFLOAT8", 34),
    ElementType("float8_e5m2", "fp8_e5m2_t", "DT_FLOAT8_E5M2", 35),
    ElementType("float8_e4m3fn", "fp8_e4m3fn_t", "DT_FLOAT8_E4M3FN", 36),
    ElementType("float8_e8m0", "fp8_e8m0_t", "DT_FLOAT8_E8M0", 37),
    ElementType("float4_e2m1", "fp4x2_e2m1_t", "DT_FLOAT4_E2M1", 40),
    ElementType("float4_e1m2", "fp4x2_e1m2_t", "DT_FLOAT4_E1M2", 41),
)
TYPE_NUMBERS = {each.macro: each.number for each in ELEMENT_TYPES} | {
    "DT_STRING": 13, "DT_COMPLEX128": 17, "DT_UNDEFINED": 28, "DT_UINT1": 30, "DT_INT2": 31, "DT_MAX": 42,
}  # fmt: skip
FORMAT_NUMBERS = {
    f"FORMAT_{name}": number
    for name, number in {
        "NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "FRACTAL_Z": 4, "FRACTAL_Z_C04": 13, "HWCN": 16, "NDHWC": 27,
        "FRACTAL_NZ": 29, "NCDHW": 30, "DHWCN": 31, "NDC1HWC0": 32, "FRACTAL_Z_3D": 33, "NCL": 47, "MAX": 255,
    }.items()
}  # fmt: skip


def find_type(spelling: str | int) -> ElementType | None:
    """By its number, its name in a config or in C++, or its macro."""
    word = loose(str(spelling).removeprefix("C_").removeprefix("AscendC::"))
    spellings = ((each, (loose(str(name).removeprefix("AscendC::")) for name in each)) for each in ELEMENT_TYPES)
    return next((each for each, names in spellings if word in names), None)


def type_macros(dtypes: Mapping[str, str], defines: Mapping[str, Any]) -> dict[str, Any]:
    """The config's macros, with those for each operand that it leaves out. `dtypes` is by the operand's name."""
    given = {name.removeprefix("DTYPE_"): value for name, value in defines.items() if name.startswith("DTYPE_")}
    macros: dict[str, Any] = {}
    for name, spelling in ({name.upper(): dtype for name, dtype in dtypes.items()} | given).items():
        if element := find_type(spelling):
            macros |= {f"DTYPE_{name}": element.cpp, f"ORIG_DTYPE_{name}": element.number}
            if f"FORMAT_{name}" not in FORMAT_NUMBERS:
                macros[f"FORMAT_{name}"] = FORMAT_NUMBERS["FORMAT_ND"]
    return macros | {name: value for name, value in defines.items() if not (name in macros and name[6:] in given)}
