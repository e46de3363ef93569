"""Works out what the vendor's build would generate for one launch: macros, tiling structs and template arguments."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ascdist.ascendc.build import Build, Variant, build, preprocess
from ascdist.ascendc.headers import snake_case
from ascdist.ascendc.operators.dtypes import type_macros
from ascdist.ascendc.operators.project import HostCode, host_folders, installed_folders, read_code, with_real_paths
from ascdist.ascendc.operators.survey import Survey, entry_name, key_literal, select_key
from ascdist.ascendc.operators.template_keys import Instance, TemplateKeys
from ascdist.ascendc.operators.tiling import field_notes, flattened
from ascdist.config.schema import Config, KernelLaunch
from ascdist.config.spelling import suggestion
from ascdist.errors import InputError
from ascdist.hardware.chips import find_chip
from ascdist.hardware.kernel_types import KernelType, find_kernel_type
from ascdist.hardware.pipes import Arch

_HEADER = "#include <ascdist_operator.h>\n"
_SUPPLIED = {"workspace": (2, "work|ws"), "tiling": (1, "tiling")}
"""Each parameter's place from the end, and a pattern for its name."""
_MISSING_NEIGHBOUR = re.compile(r"fatal error: (\./)?\.\./\S+: No such file")
_MISSING_TYPE = re.compile(r"'(DTYPE_\w+)' (?:was not declared|does not name|has not been declared)")


class OperatorVariant:
    def __init__(self, file: str, name: str, config: Config, launch: KernelLaunch) -> None:
        self._file, self._launch, self._name = file, launch, name
        self._function = name.partition("<")[0].rpartition("::")[2]
        self.parameters = _parameters(file, self._function)
        self.arguments = self._by_name(launch.args)
        self.fields = dict(flattened(launch.tiling)) if isinstance(launch.tiling, dict) else {}
        self._config, self._links = config, list[str]()
        self._operands = self._name_operands()
        self._config = replace(config, defines=type_macros(self._operand_types(), config.defines))
        self._key = launch.tiling_key if isinstance(launch.tiling_key, int) else 0
        self._survey = self._run_survey()
        self._instance = self._instantiate()

    @cached_property
    def _host(self) -> HostCode:
        return self._read_host(self._survey.files)

    def _read_host(self, files: list[str]) -> HostCode:
        chip = find_chip(self._config.chip or "")
        places = [*map(Path, self._launch.op_host), *host_folders([self._file, *files])]
        return HostCode(places, chip is not None and chip.arch is Arch.A5)

    def _by_name(self, given: dict[str, Any] | list[Any]) -> dict[str, Any]:
        if isinstance(given, dict):
            return given
        if len(given) > len(self.parameters):
            raise InputError(
                f"`{self._name}` takes ({', '.join(self.parameters)}), but is given {len(given)} arguments"
            )
        return dict(zip(self.parameters, given, strict=False))

    def supplies(self, key: str) -> str | None:
        """The parameter for the `workspace` or the `tiling`, unless the config gives its argument."""
        place, usual_name = _SUPPLIED[key]
        if len(self.parameters) < place or (name := self.parameters[-place]) in self.arguments:
            return None
        return name if getattr(self._launch, key) is not None or re.search(usual_name, name.lower()) else None

    def _name_operands(self) -> tuple[list[str], list[str]]:
        return self._read_host([]).operands(self._function) or (list(map(snake_case, self.parameters)), [])

    def _dtype(self, parameter: str) -> str | None:
        value = self.arguments.get(parameter)
        tensor = self._config.tensors.get(str(value[0] if isinstance(value, list) and value else value))
        return tensor.dtype if tensor else None

    def _operand_types(self) -> dict[str, str]:
        """By the kernel's names and by the definition's. An output that is named after an input is its reference."""
        inputs, outputs = self._operands
        names = [*inputs, *(f"{name}_ref" if name in inputs else name for name in outputs)]
        pairs = [*((snake_case(name), name) for name in self.parameters), *zip(names, self.parameters, strict=False)]
        return {name: dtype for name, parameter in pairs if (dtype := self._dtype(parameter))}

    def _run_survey(self) -> Survey:
        prelude = f"#define ASCDIST_SURVEY\n#define TILING_KEY_VAR {key_literal(self._key)}\n{_HEADER}"
        try:
            return Survey(with_real_paths(preprocess(self._file, self._config, prelude), self._links), self._key)
        except InputError as error:
            if self._links or not _MISSING_NEIGHBOUR.search(str(error)):
                raise
            if not (links := installed_folders(self._file)):
                raise
        self._links, self._config = links, replace(self._config, include=(*self._config.include, *links))
        return self._run_survey()

    def _instantiate(self) -> Instance:
        given, keys = self._launch.tiling_key, TemplateKeys(self._survey)
        is_template = re.search(
            rf">[\w\s()]*\bvoid\s+{self._function}\s*\(", " ".join(t.text for t in self._survey.tokens)
        )
        if keys.parameters and is_template and "<" not in self._name:
            dtypes = list(map(self._dtype, self.parameters))
            return keys.instance({} if given is None else given, (dtypes, dtypes[len(self._operands[0]) :]))
        if isinstance(given, Mapping) and given:
            raise InputError("`tiling_key` is a number here: no `ASCENDC_TPL_ARGS_DECL` gives this kernel's parameters")
        tested = self._survey.tested_keys()
        choices = suggestion("", map(str, tested))
        if given is None and set(tested) - {0}:
            raise InputError(
                f"the kernel tests its tiling key, so give `tiling_key`{'' if None in tested else choices}"
            )
        if tested and None not in tested and self._key not in tested:
            raise InputError(f"the kernel has no tiling key {self._key} for these dtypes{choices}")
        types = (use.arguments for use in self._survey.uses("KERNEL_TASK_TYPE"))
        kernel_type = next((kind.name for key, kind in types if key.number == self._key), None)
        return Instance(self._key, "", kernel_type, None)

    def _default_struct(self) -> str | None:
        """The C++ type that `GET_TILING_DATA` reads."""
        key, survey = self._instance.key, self._survey
        if chosen := self._launch.tiling_struct or self._instance.tiling_struct:
            return chosen
        defaults = (use.arguments[0].name for use in survey.uses("REGISTER_TILING_DEFAULT"))
        struct = next(defaults, None) or self._host.registered_struct(self._function, key)
        for condition, other in reversed([use.arguments for use in survey.uses("REGISTER_TILING_FOR_TILINGKEY")]):
            test = condition.name.replace('"', "")
            struct = f"std::conditional_t<({test}), {other.name}, {struct or 'void'}>"
        return struct

    def members(self, struct: str) -> list[str]:
        hosts = self._host.structs.get(struct)
        return self._survey.fields_of(struct) or [field.name for field in (hosts.fields if hosts else ())]

    def build(self, chosen: KernelType | None) -> tuple[Build, KernelType | None]:
        instance, survey, struct = self._instance, self._survey, self._default_struct()
        if struct is None and "GET_TILING_DATA" in survey.names and "REGISTER_NONE_TILING" not in survey.names:
            raise InputError(
                "nothing registers the struct that `GET_TILING_DATA` reads; name it with `tiling_struct`, "
                "or give the host's files under `op_host`"
            )
        if chosen is None and instance.kernel_type and (chosen := find_kernel_type(instance.kernel_type)) is None:
            raise InputError(f"this tiling key has the type `{instance.kernel_type}`, which the chip does not have")
        named = survey.names | set(re.findall(r"\w+", struct or ""))
        wanted = [name for name in self._host.structs if name in named and name not in survey.classes]
        prelude = (
            f"#define TILING_KEY_VAR {key_literal(instance.key)}\n#define ASCDIST_TILING_STRUCT {struct or 'void'}\n"
            f"{_HEADER}{field_notes(self.fields)}{self._host.declarations(wanted)}"
        )
        is_unread = not any(name.startswith("GET_TILING_DATA") for name in survey.names)
        given = struct if struct and (self._launch.tiling_struct or (is_unread and self.fields)) else "void"
        entry = re.sub(rf"\b{self._function}(?=<|$)", entry_name(self._function), self._name, count=1)
        main = (
            f'extern "C" int __wrap_main(int, char** words) {{ return ::ascdist::DescribeOperator<{given}>'
            f"(&{entry}{instance.arguments}, words + 1); }}"
        )
        try:
            return build(self._file, self._config, main, chosen, Variant(prelude, self._edit)), chosen
        except InputError as error:
            if missing := _MISSING_TYPE.search(str(error)):
                raise InputError(f"no tensor gives `{missing[1]}`, so put it under `defines`; {error}") from None
            raise

    def _edit(self, preprocessed: str) -> str:
        # The kernel is handed the user's part, which follows the system's.
        workspace = self.supplies("workspace")
        start = f" ::SetSysWorkSpacePtr((uint8_t*){workspace} - ::AscendC::RESERVED_WORKSPACE);" if workspace else ""
        return select_key(with_real_paths(preprocessed, self._links), self._instance.key, self._function, start)


def _parameters(file: str, function: str) -> list[str]:
    """Read before preprocessing, which already needs the macros that they give."""
    head = rf"\b__global__\b[^;{{}}]*?\b{re.escape(function)}\s*\(([^()]*)\)"
    code = re.sub(r"(?m)^\s*#.*", "", read_code(Path(file)))
    if (found := re.search(head, code)) is None:
        kernels = re.findall(r"\b__global__\b[^;{}]*?\bvoid\s+(\w+)", code)
        raise InputError(f"{file} has no `__global__` function `{function}`{suggestion(function, kernels)}")
    return re.findall(r"(\w+)\s*(?:=[^,]*)?(?:,(?![^<]*>)|$)", found[1].strip())
