"""Holds ascdist's report on a protocol against what the search found."""

from dataclasses import replace

import msgspec

from ascdist.config.loading import load_config
from ascdist.runner import execute, prepare
from tests.oracle.protocol import Lock, Unlock, uses_queue
from tests.oracle.rendering import render
from tests.oracle.search import can_overlap_on_chip, search
from tests.witnesses import replay_hits

CHAOS_SEEDS = range(2)


def compare(protocol, path):
    """Asserts what must hold of every protocol, and returns the outcome and the real kinds of error."""
    truth = search(protocol)
    mapping, places = render(protocol, path)
    config = load_config(mapping)
    program = prepare(config)

    def run(**changes):
        # The search for fixes would take most of the time, and changes no verdict.
        return execute(msgspec.structs.replace(config, **changes), program=program, check_fixes=False)

    result = run()

    def explained(problem):
        return f"{problem}\nthe search found {truth.errors or 'no error'}\n{path.read_text()}\n{result}"

    reported = {str(finding.kind) for finding in result.errors}
    assert result.verdict != "incomplete", explained("the run did not finish")
    false_errors = reported - truth.errors
    if "deadlock" in false_errors and "queue-misuse" in truth.errors:
        false_errors -= {"deadlock"} & search(_without_misuse(protocol)).errors
    assert not false_errors, explained(f"false errors: {sorted(false_errors)}")
    assert (result.verdict == "failed") == bool(truth.errors), explained(f"missed errors: {sorted(truth.errors)}")
    assert not (result.verdict == "proved" and truth.warnings), explained(f"proved despite {sorted(truth.warnings)}")
    for finding in result.errors:
        if finding.kind in ("race", "same-pipe-hazard"):
            pair = frozenset(places.get(_kernel_line(site, path)) for site in finding.sites[:2])
            assert (finding.kind, pair) in truth.pairs, explained(f"wrong lines for a {finding.kind}")
            if not can_overlap_on_chip(protocol, pair):
                continue
        if not finding.witness:
            assert finding.observed, explained(f"a {finding.kind} has no witness")
        else:
            replayed = run(delays=tuple(finding.witness))
            assert replay_hits(finding, replayed), explained(f"the witness of a {finding.kind} failed") + str(replayed)
    if result.verdict == "proved":
        for seed in CHAOS_SEEDS:
            shaken = run(seed=seed)
            assert shaken.verdict == "proved", explained(f"not proved under seed {seed}") + str(shaken)
    return _outcome(result), truth.errors


def _without_misuse(protocol):
    """A hang that is still there when no core stops is real, and not a wait that the misuse stranded."""

    def kept(program):
        return [op for op in program if not uses_queue(op) and not isinstance(op, Lock | Unlock)]

    launches = [
        replace(launch, programs={core: kept(program) for core, program in launch.programs.items()})
        for launch in protocol.launches
    ]
    return replace(protocol, launches=launches)


def _kernel_line(site, path):
    return next((frame.line for frame in (site, *site.stack) if frame.file == str(path)), None)


def _outcome(result):
    if result.verdict != "passed":
        return str(result.verdict)
    return "passed with a warning" if any(finding.kind.limits_proof for finding in result.findings) else "passed"
