import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from ascdist.config.document import CONFIG_KEYS
from ascdist.config.json_schema import schema_text
from tests.config.conftest import CLEAN

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(schema := json.loads(schema_text()))
    return Draft202012Validator(schema)


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/config.schema.json").read_text())
    assert published == json.loads(schema_text()), "run `ascdist schema > docs/config.schema.json`"


def test_every_key_is_described_here_and_in_the_manual(validator):
    manual = (ROOT / "docs/config.md").read_text()
    for key in CONFIG_KEYS:
        assert validator.schema["properties"][key]["description"]
        assert f"| `{key}` |" in manual


def test_it_takes_what_people_write(validator):
    validator.validate(yaml.safe_load(CLEAN) | {"chip": 950, "expect": {"y": 2}, "allow": ["race"], "x-own": 1})
    validator.validate(yaml.safe_load((ROOT / "launcher/starter/config.yaml.template").read_text()))


@pytest.mark.parametrize(("old", "new"), [("blocks:", "block:"), ("blocks: 2", "blocks: two"), ("arrive", "leave")])
def test_it_marks_mistakes(validator, old, new):
    assert not validator.is_valid(yaml.safe_load(CLEAN.replace(old, new)))
