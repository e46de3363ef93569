"""Names that pyasc has and ascdist does not model. Using one makes the verdict `incomplete`."""

from typing import Any, NoReturn

from ascdist.config.spelling import suggestion
from ascdist.errors import Unsupported
from ascdist.machine.core import CORE

# A name here is reached only while no module of the API defines it.
_PYASC_NAMES = """
    inline LocalTensorAuto TensorDesc ListTensorDesc CheckLocalMemoryIAParam check_local_memory_ia
    get_arch_version get_hccl_context set_hccl_context get_store_atomic_config set_store_atomic_config
    AippChannelPaddingParams AippColorSpaceConvParams AippDataTypeConvParams AippPaddingParams AippParams
    AippSingleLineParams AippSwapParams LoadImageToLocalParams set_aipp_functions load_image_to_local
    bilinear_interpolation
"""


class NotModelled:
    """Stands for a name outside a kernel, so that a file which only mentions it can still be loaded."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return NotModelled, (self._name,)

    def __getattr__(self, name: str) -> "NotModelled":
        if name.startswith("_"):
            raise AttributeError(name)
        return NotModelled(f"{self._name}.{name}")

    def __call__(self, *_args: object, **_keywords: object) -> NoReturn:
        raise Unsupported(f"uses `{self._name}`, which is not modelled")


def missing(name: str, defined: dict[str, Any]) -> Any:
    """What `asc.<name>` gives when the API does not define it."""
    if name not in _PYASC_NAMES.split():
        public = [known for known in defined if not known.startswith("_")]
        raise AttributeError(f"module 'asc' has no attribute {name!r}{suggestion(name, public)}")
    stand_in = NotModelled(f"asc.{name}")
    if CORE.get(None) is not None:
        stand_in()
    return stand_in
