"""Real runs with their timelines, made once for all the tests that draw them."""

from functools import cache

from ascdist import runner
from ascdist.config.loading import load_config
from tests.acceptance.table import CASES


def recorded(config):
    return runner.execute(load_config(config, {"engine": "inline"}), keep_record=True)


@cache
def case(name):
    (found,) = (case for case in CASES if case.name == name)
    return recorded(found.config(found.chips[-1]))
