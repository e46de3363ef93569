"""Copies of the sample kernels, with some of their lines changed."""

from pathlib import Path

from tests.advice.editing import apply_edits, run

_TYPES = {"relay": ("mix(1,2)", 1), "handed_over": ("mix(1,2)", 1), "scalar_handover": ("mix(0,1)", 2)}


def sample(folder, kernel, changes=(), chip="a2", **keys):
    """A config whose result is checked. Each change is (old, new), made wherever `old` stands."""
    file, name = kernel.split(":")
    text = (Path(__file__).parent / "kernels" / file).read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (folder / file).write_text(text)
    kernel_type, blocks = _TYPES.get(name, ("vector", 1))
    args = {"x": "x", "w": "w", "y": "y", "tiles": "$tiles"}
    return {
        "chip": chip,
        "params": {"tiles": 5},
        "tensors": {"x": {"shape": ["$tiles", 64], "init": 1}, "w": {"shape": [64]}, "y": {"shape": ["$tiles", 64]}},
        "streams": {"main": [{"kernel": str(folder / kernel), "type": kernel_type, "blocks": blocks, "args": args}]},
        "expect": {"y": 2},
    } | keys


def mend(config):
    """Makes the checked fixes, asserts a proof with the right values, and gives the errors that had them."""
    errors = [error for error in run(config).errors if error.kind != "wrong-result"]
    assert errors
    assert [error.message for error in errors if not error.fix_checked] == []
    apply_edits(errors)
    after = run(config)
    assert after.verdict == "proved", str(after)
    return errors


def written(findings):
    """The lines that the findings add, without indentation."""
    edits = dict.fromkeys(edit for finding in findings for edit in finding.edits)
    return [line.strip() for edit in edits for line in edit.text.splitlines()]
