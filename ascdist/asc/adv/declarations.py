"""Which declarations of a `Matmul` are legal, and which of those are modelled."""

from ascdist.asc.adv.config import CubeFormat, MatmulType
from ascdist.asc.adv.engine import Declaration
from ascdist.asc.copy_rules import illegal
from ascdist.asc.enums import MatmulPolicy, ScheduleType
from ascdist.asc.tensor import space_of
from ascdist.errors import Unsupported
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch

_FLOAT8 = {"float8_e4m3fn", "float8_e5m2"}
_FLOAT4 = {"float4_e2m1fn", "float4_e1m2"}
_PAIRINGS = {
    Arch.A2: [{"float16"}, {"bfloat16"}, {"float32"}, {"int8"}, {"int4"}],
    Arch.A5: [{"float16"}, {"bfloat16"}, {"float32"}, {"int8"}, {"hifloat8"}, _FLOAT8, _FLOAT4],
}
"""A and B come from one of these sets."""
_RESULTS = {"float32", "float16", "bfloat16", "int32", "int8", "uint8", *_FLOAT8}
_ANYWHERE = (CubeFormat.ND, CubeFormat.NZ, CubeFormat.COLUMN_MAJOR)
_FORMATS = {"A": (*_ANYWHERE, CubeFormat.VECTOR), "B": _ANYWHERE, "C": (*_ANYWHERE, CubeFormat.ND_ALIGN)}
_OPTIONS = {
    "intra_block_part_sum": "intraBlockPartSum",
    "enable_static_pad_zeros": "enableStaticPadZeros",
    "batch_out_mode": "bmmOutMode",
    "decomp_mode": "decompMode",
}


def unmodelled(what: str) -> Unsupported:
    return Unsupported(f"uses `Matmul` with {what}, which is not modelled")


def check(declared: Declaration, arch: Arch) -> None:
    a, b, c = declared.a, declared.b, declared.c
    if not any({a.dtype.name, b.dtype.name} <= pairing for pairing in _PAIRINGS[arch]):
        raise illegal(f"on architecture {arch.value}, `Matmul` cannot multiply {a.dtype} by {b.dtype}")
    if c.dtype.name not in _RESULTS or (c.dtype.name == "int32" and not a.dtype.is_int()):
        raise unmodelled(f"{a.dtype} inputs and a {c.dtype} result")
    for name, matrix in zip("ABC", (a, b, c), strict=True):
        _check_matrix(name, matrix, arch)
    for option, spelling in _OPTIONS.items():
        if getattr(declared.config, option):
            raise unmodelled(f"`{spelling}`")


def _check_matrix(name: str, matrix: MatmulType, arch: Arch) -> None:
    if matrix.format not in _FORMATS[name]:
        raise unmodelled(f"{name} in the format {CubeFormat(matrix.format).name}")
    if matrix.format == CubeFormat.COLUMN_MAJOR and arch is not Arch.A5:
        raise illegal(f"architecture {arch.value} has no COLUMN_MAJOR format for `Matmul`")
    if space_of(matrix.position) not in (Space.GM, Space.UB, *[Space.L0C] * (name == "C")):
        raise unmodelled(f"{name} in {matrix.position.name}")


def check_tile_by_tile(declared: Declaration) -> None:
    """These schedules work on several tiles at a time, which shows only outside a plain `IterateAll`."""
    if declared.config.do_special_mdl:
        raise unmodelled("the SpecialMDL template, tile by tile")
    if declared.config.schedule_type == ScheduleType.OUTER_PRODUCT:
        raise unmodelled("OUTER_PRODUCT, tile by tile")
    if declared.policy == MatmulPolicy.NBuffer33MatmulPolicy:
        raise unmodelled("NBuffer33MatmulPolicy, tile by tile")
