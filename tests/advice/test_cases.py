"""Each faulty acceptance case is proved once its fix is really made, in a copy of its source."""

import re
import shutil

import pytest
from msgspec import structs

from tests.acceptance.table import CASES, FOLDER
from tests.advice.editing import apply_edits, run

# Where a fix is only a sentence: words that it must hold, and what following it changes in the case or its source.
BY_SENTENCE = {
    "mode0-without-scheduler": ("mix(0,1)", {"type": "mix(0,1)"}),
    "mode4-on-old-chip": ("950", {"chips": ["950"]}),
    "streams-share-chip": ("batchmode: true", {"batchmode": True}),
    "streams-two-cores-over": ("batchmode: true", {"batchmode": True}),
    "more-blocks-than-cores": ("at most 4 blocks", {"blocks": 4}),
    "past-last-tile": ("inside `x`", {"args": {"tile": 127}}),
    "unaligned-buffer": ("32-byte boundary", {"args": {"ub_offset": 8}}),
    "queue-never-filled": ("`enque`", {"args": {"enque": True}}),
    "queue-never-freed": ("`free_tensor`", {"args": {"free": True}}),
    "cache-line-shared": ("own 64-byte line", {"args": {"stride": 16}}),
}


def faulty(by_sentence):
    cases = [case for case in CASES if case.is_faulty and (case.name in BY_SENTENCE) == by_sentence]
    rows = [pytest.param(case, chip, id=f"{case.name}@{chip}") for case in cases for chip in case.chips]
    return pytest.mark.parametrize(("case", "chip"), rows)


@faulty(by_sentence=False)
def test_the_edits_give_a_proof(case, chip, tmp_path):
    shutil.copytree(FOLDER / "kernels", tmp_path, dirs_exist_ok=True)
    config = structs.replace(case, kernel=str(tmp_path / case.kernel)).config(chip)
    errors = run(config).errors
    assert errors
    assert all(error.fix_checked and re.search(r"\.py:\d+", error.fix) for error in errors)
    apply_edits(errors)
    after = run(config)
    assert after.verdict == "proved", str(after)


@faulty(by_sentence=True)
def test_following_the_sentence_gives_a_proof(case, chip):
    words, changes = BY_SENTENCE[case.name]
    errors = run(case.config(chip)).errors
    assert errors
    assert all(words in error.fix and error.fix_checked == (error.kind == "deadlock") for error in errors)
    mended = structs.replace(case, **changes)
    assert run(mended.config(changes.get("chips", [chip])[0])).verdict == "proved"
