"""Every case gets its verdict on both engines, every witness replays, and chaos never breaks a proof.

For the long run:
ASCDIST_REPLAYS=20 ASCDIST_INLINE_SEEDS=200 ASCDIST_PROCESS_SEEDS=20 pytest --timeout=0 tests/acceptance
"""

import os
from contextlib import closing

import pytest

from ascdist.config.loading import load_config
from ascdist.engines.cluster import Cluster
from ascdist.engines.inline import InlineEngine
from ascdist.runner import execute
from tests.acceptance.table import CASES
from tests.witnesses import replay_hits

REPLAYS = {"inline": 1, "processes": int(os.environ.get("ASCDIST_REPLAYS", "1"))}
SEEDS = {
    "inline": int(os.environ.get("ASCDIST_INLINE_SEEDS", "2")),
    "processes": int(os.environ.get("ASCDIST_PROCESS_SEEDS", "1")),
}

on_both_engines = pytest.mark.parametrize("engine", ["inline", "processes"])


def for_cases(wanted=lambda case: True):
    rows = [pytest.param(case, chip, id=f"{case.name}@{chip}") for case in CASES if wanted(case) for chip in case.chips]
    return pytest.mark.parametrize(("case", "chip"), rows)


class Bench:
    """Runs cases on two warm engines. The tests share each case's undisturbed run."""

    def __init__(self, engines):
        self.engines = engines
        self.reports = {}

    def run(self, case, chip, engine, **overrides):
        config = load_config(case.config(chip), {"engine": engine, **overrides})
        return execute(config, self.engines[engine], check_fixes=False)

    def undisturbed(self, case, chip, engine):
        key = case.name, chip, engine
        if key not in self.reports:
            self.reports[key] = self.run(case, chip, engine).report
        return self.reports[key]


@pytest.fixture(scope="module")
def bench():
    with closing(InlineEngine()) as inline, closing(Cluster()) as cluster:
        yield Bench({"inline": inline, "processes": cluster})


@on_both_engines
@for_cases()
def test_verdict(bench, case, chip, engine):
    report = bench.undisturbed(case, chip, engine)
    kinds = {finding.kind for finding in report.errors}
    if case.is_faulty:
        assert report.verdict == "failed"
        assert {case.verdict} <= kinds <= {case.verdict, *case.also}
    else:
        assert (report.verdict, kinds) == (case.verdict, set())


@for_cases()
def test_findings_do_not_depend_on_the_engine(bench, case, chip):
    inline, processes = (bench.undisturbed(case, chip, engine).findings for engine in ("inline", "processes"))
    assert [finding.identity for finding in inline] == [finding.identity for finding in processes]


@on_both_engines
@for_cases(lambda case: case.is_faulty)
def test_every_error_is_observed_under_its_witness(bench, case, chip, engine):
    errors = bench.undisturbed(case, chip, engine).errors
    assert errors
    for finding in errors:
        if not finding.witness:
            assert finding.observed, f"nothing makes this {finding.kind} happen"
            continue
        for _ in range(REPLAYS[engine]):
            replayed = bench.run(case, chip, engine, delays=finding.witness)
            assert replay_hits(finding, replayed), f"the witness of a {finding.kind} gave:\n{replayed}"


@on_both_engines
@for_cases(lambda case: case.verdict == "proved")
def test_a_proof_holds_under_chaos(bench, case, chip, engine):
    for seed in range(SEEDS[engine]):
        result = bench.run(case, chip, engine, seed=seed)
        assert result.verdict == "proved", str(result)
