import numpy as np
import pytest

import ascdist
from ascdist.report import json
from tests import protocols
from tests.protocols import credits_config, relay_config


def race_in(result):
    return next(finding for finding in result.findings if finding.kind == "race")


def test_a_result_replays_with_its_own_functions_and_arrays():
    config = relay_config(synced=False)
    first = ascdist.run(
        config, seed=3, tensors={"x": np.ones(64, np.float32)}, **{"streams.main.0.kernel": protocols.relay}
    )
    again = ascdist.replay(first)
    assert race_in(again).observed
    assert again.seed is None
    assert list(again.ledger.config.delays) == race_in(first).witness
    with pytest.raises(ascdist.InputError, match=r"<python .*ascdist\.replay\(result\)"):
        ascdist.replay(first.report)


def test_a_file_replays_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "r.json").write_bytes(json.render(ascdist.run(relay_config(synced=False)).report))
    monkeypatch.chdir("/")
    assert race_in(ascdist.replay(tmp_path / "r.json")).observed


def test_a_witness_that_no_longer_matches_is_incomplete():
    first = ascdist.run(relay_config(synced=False))
    stale = ascdist.replay(first, **{"streams.main.0.kernel": protocols.nothing, "streams.main.0.args": {}})
    assert stale.verdict == "incomplete"
    assert "the witness no longer matches" in stale.unproved[0].reason


def test_a_finding_with_no_witness_keeps_the_timing_that_caused_it():
    late_writer = {"core": "aiv0.0", "pipe": "MTE3", "ms": 50}
    first = ascdist.run(relay_config(synced=False, expect={"y": 3}, delays=[late_writer]))
    index = [finding.kind for finding in first.findings].index("wrong-result")
    assert not ascdist.replay(first, index).tensors["y"].any()


def test_a_mended_kernel_says_so():
    hung = ascdist.run(credits_config(params={"tiles": 5}))
    mended = ascdist.replay(hung, **{"streams.main.0.args.tiles": 4})
    assert mended.verdict == "proved"
    assert mended.report.notes == ["The deadlock that was replayed is no longer found."]


def test_a_finding_that_is_not_there():
    with pytest.raises(ascdist.InputError, match="nothing to replay: the verdict is proved"):
        ascdist.replay(ascdist.run(relay_config()))
    with pytest.raises(ascdist.InputError, match="no finding 5: the report has 1"):
        ascdist.replay(ascdist.run(credits_config(params={"tiles": 5})), 5)
