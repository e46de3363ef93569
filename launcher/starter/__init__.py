"""`ascdist init`: a small project that works as it is. Its files lie beside this one."""

import os
import shlex
from importlib.resources import files
from pathlib import Path

from ascdist.config.json_schema import schema_text
from ascdist.errors import InputError

_SUFFIX = ".template"


def write_project(folder: str) -> str:
    """Returns what to tell the user. Nothing that exists is overwritten."""
    templates = (file for file in files(__package__).iterdir() if file.name.endswith(_SUFFIX))
    project = {file.name.removesuffix(_SUFFIX): file.read_bytes() for file in templates}
    project["config.schema.json"] = schema_text().encode()
    names = sorted(project)
    if taken := [name for name in names if os.path.lexists(Path(folder, name))]:
        raise InputError(f"{Path(folder, taken[0])} exists already, so nothing was written; name another folder")
    try:
        os.makedirs(folder, exist_ok=True)
        for name, content in project.items():
            Path(folder, name).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    steps = [] if os.path.samefile(folder, ".") else [shlex.join(["cd", folder])]
    steps += ["ascdist launch config.yaml", "ascdist stress config.yaml --runs 10", "pytest"]
    return "\n".join((f"Wrote {', '.join(names)}. Try:", "", *(f"  {step}" for step in steps)))
