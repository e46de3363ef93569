"""The config's JSON Schema, for editors. docs/config.schema.json is this module's output.

msgspec describes the config after loading. This widens that to what people write: parameters and short forms.
"""

import ast
import inspect
import json
from itertools import pairwise
from typing import Any

import msgspec

from ascdist.config.schema import (
    Allowance,
    Config,
    DeclaredCall,
    Expectation,
    Fault,
    Hosts,
    KernelLaunch,
    Limits,
    Tensor,
)
from ascdist.config.tensors import DTYPE_BYTES, GENERATED
from ascdist.findings import Delay
from ascdist.hardware.chips import CHIPS
from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.pipes import Pipe

Schema = dict[str, Any]

_PARAMETER = {"$ref": "#/$defs/Parameter"}
_VALUES = {"type": ["number", "string", "array"]}


def _offering(examples: list[str], *types: str) -> Schema:
    """Editors complete the examples, while the other spellings stay valid."""
    return {"type": list(types or ["string"]), "examples": examples}


_WRITTEN: dict[str, Schema] = {
    "chip": _offering([chip.name for chip in CHIPS.values()], "string", "integer"),
    "dtype": _offering(list(DTYPE_BYTES)),
    "type": _offering(list(KernelType)),
    "pipe": _offering([pipe.name for pipe in Pipe]),
    "init": _VALUES | {"examples": list(GENERATED)},
    "value": _VALUES,
    "kernel": {"type": "string"},
    "argv": {"type": "array", "items": {"type": ["string", "number", "boolean"]}},
    "expect": {"type": "object", "additionalProperties": {"anyOf": [_VALUES, {"$ref": "#/$defs/Expectation"}]}},
    "allow": {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/Kind"}, {"$ref": "#/$defs/Allowance"}]}},
    "types": {"type": ["string", "array", "object"]},
    **{key: {"type": ["integer", "array"]} for key in ("reads", "writes", "scratch")},
    "sweep": {"type": "object"},
    "dask": {"type": "string"},
    "workers": {"type": "array", "items": {"type": ["string", "integer"]}},
}


def schema_text() -> str:
    definitions = msgspec.json.schema(Config)["$defs"]
    del definitions["Config"]["properties"]["places"]
    for section in (Config, Tensor, KernelLaunch, DeclaredCall, Expectation, Delay, Fault, Allowance, Limits, Hosts):
        properties, descriptions = definitions[section.__name__]["properties"], _descriptions(section)
        for key, loaded in properties.items():
            described = {"description": descriptions[key]} if key in descriptions else {}
            properties[key] = described | _or_parameter(_WRITTEN.get(key, loaded))
    definitions["Parameter"] = {"type": "string", "pattern": r"^\$", "description": "`$name`, from `params`."}
    root = definitions.pop("Config") | {"title": "ascdist config", "patternProperties": {"^x-": {}}}
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}
    return json.dumps(schema, indent=2) + "\n"


def _or_parameter(schema: Schema) -> Schema:
    inner = {key: _or_parameter(schema[key]) for key in ("items", "additionalProperties") if schema.get(key)}
    return {"anyOf": [*schema.get("anyOf", [schema | inner]), _PARAMETER]}


def _descriptions(section: type) -> dict[str, str]:
    """The docstring below each field, which Python does not keep."""
    bodies = (ast.parse(inspect.getsource(base)) for base in section.__mro__ if base.__module__.startswith("ascdist"))
    classes = (node for body in bodies for node in body.body if isinstance(node, ast.ClassDef))
    return {
        ast.unparse(field.target): ast.literal_eval(text.value)
        for node in classes
        for field, text in pairwise(node.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }
