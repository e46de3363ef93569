"""Builds the config from a YAML file, a mapping or a program's path."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec
import yaml

from ascdist.config.schema import Config
from ascdist.errors import InputError


def load_config(
    target: str | os.PathLike[str] | Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> Config:
    folder = os.getcwd()
    if isinstance(target, Mapping):
        data = dict(target)
    elif os.fspath(target).endswith((".py", ".asc", ".cpp")):
        data = {"program": os.fspath(target)}
    else:
        folder = os.path.dirname(os.path.abspath(target))
        with open(target, "rb") as file:
            data = yaml.load(file, yaml.CSafeLoader)
    data = _copy(data, None)
    for key, value in (overrides or {}).items():
        *parents, last = key.split(".")
        node: Any = data
        for part in parents:
            node = node[int(part)] if isinstance(node, list) else node.setdefault(part, {})
        node[int(last) if isinstance(node, list) else last] = value
    data = _copy(data, data.get("params", {}))
    if data.get("chip") is not None:
        data["chip"] = str(data["chip"])
    if data.get("program"):
        data["program"] = os.path.join(folder, data["program"])
    for launches in data.get("streams", {}).values():
        for launch in launches:
            if isinstance(launch["kernel"], str):
                launch["kernel"] = os.path.join(folder, launch["kernel"])
    data["expect"] = {k: v if isinstance(v, dict) else {"value": v} for k, v in data.get("expect", {}).items()}
    for name, tensor in data.get("tensors", {}).items():
        if not isinstance(tensor, dict):
            data["tensors"][name] = {"dtype": tensor.dtype.name, "shape": tensor.shape, "init": tensor}
    try:
        return msgspec.convert(data, Config, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None


def _copy(value: Any, params: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _copy(item, params) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_copy(item, params) for item in value]
    return params[value[1:]] if params and isinstance(value, str) and value.startswith("$") else value
