"""pyasc's `asc.lib.runtime`. As there, a launch has finished when it returns."""

from enum import Enum
from itertools import count
from typing import Any

from ascdist.asc.runtime import config
from ascdist.asc.runtime.session import current_session
from ascdist.asc.unmodelled import NotModelled
from ascdist.errors import Unsupported

_UNMODELLED = """
    malloc memcpy free copy_data_to_device copy_data_from_device launch_kernel register_function c2c_ctrl_addr
    register_device_binary_kernel unregister_device_binary_kernel set_pro_switch current_tick npu_utils
"""
_stream_numbers = count(1)


class Stream(str):
    """A stream is its name."""


class DeviceModuleType(Enum):
    RT_MODULE_TYPE_AICORE = 4
    RT_MODULE_TYPE_VECTOR_CORE = 7


class DeviceInfoType(Enum):
    INFO_TYPE_CORE_NUM = 3


def current_stream(device_id: int | None = None) -> Stream:
    return Stream("default")


def create_stream(priority: int = 0) -> Stream:
    return Stream(f"stream{next(_stream_numbers)}")


def synchronize(stream_handle: Stream | None = None, timeout: int = 0) -> None:
    """Nothing is ever in flight here."""


destroy_stream = synchronize_device = synchronize


def current_platform() -> str:
    name = current_session().chip.name
    return {"a2": "Ascend910B1", "a3": "Ascend910_9381"}.get(name, f"Ascend{name}")


def get_soc_version() -> Any:
    return config.Platform(current_platform())


def set_soc_version(soc_version: Any) -> None:
    config.set_platform("Model" if is_model() else "NPU", soc_version)


def is_model() -> bool:
    return not current_session().uses_npu


def is_available() -> bool:
    return True


is_initialized = is_available


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


default_device = current_device


def set_device(device_id: int | None = None) -> None:
    if device_id:
        raise Unsupported(f"uses device {device_id}; one device is modelled")


reset_device = set_device


def device_info(module_type: DeviceModuleType, info_type: DeviceInfoType, device_id: int | None = None) -> int:
    per_group = 2 if module_type is DeviceModuleType.RT_MODULE_TYPE_VECTOR_CORE else 1
    return per_group * current_session().chip.ai_cores


def __getattr__(name: str) -> NotModelled:
    if name not in _UNMODELLED.split():
        raise AttributeError(f"module 'asc.lib.runtime' has no attribute {name!r}")
    return NotModelled(f"asc.lib.runtime.{name}")
