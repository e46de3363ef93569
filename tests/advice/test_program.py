"""A line added to the record must land exactly where the same line added to the source does."""

from ascdist.advice.applying import applied
from ascdist.advice.calls import Unfit
from ascdist.advice.editor import Editor
from ascdist.advice.program import Program, Source
from ascdist.advice.statements import Gap
from ascdist.config.loading import load_config
from ascdist.findings import Finding
from ascdist.hardware.pipes import Pipe
from ascdist.isa import sync
from ascdist.runner import execute
from tests.advice.editing import apply_edits

MARK = sync.barrier(Pipe.MTE3).op
TANGLED = '''
from ascdist import asc


def work():
    asc.pipe_barrier(asc.PipeID.PIPE_MTE2)


def sometimes(trip):
    if trip % 2:
        return
    work()


def burst(count):
    for _ in range(count):
        work()


def countdown(depth):
    work()
    if depth:
        countdown(depth - 1)


def both(flag):
    asc.set_flag(asc.HardEvent.V_MTE2, flag)
    asc.wait_flag(
        asc.HardEvent.V_MTE2, flag
    )


def kernel():
    """Nothing goes before this."""
    me = asc.get_block_idx()
    for flag in range(3):
        both(flag)
    for trip in range(4):
        sometimes(trip)
    for trip in range(3):
        burst(trip)
    for trip in range(2):
        for inner in range(2):
            asc.set_flag(asc.HardEvent.MTE2_V, 2 * trip + inner)
    for flag in range(4):
        asc.wait_flag(asc.HardEvent.MTE2_V, flag)
    for trip in range(5):
        if trip == 1:
            continue
        work()
        if trip == 3:
            break
        elif trip == me:
            burst(2)
        else:
            [work() for _ in range(trip)]
        both(0)
    if me == 1:
        return
    trip = 0
    while trip < 2:
        trip += 1
        if trip == 2: work()
        work()
        burst(trip)
    countdown(2)
    work()
'''


def recorded(file):
    launch = {"kernel": f"{file}:kernel", "type": "vector", "blocks": 3}
    config = load_config({"chip": "a2", "engine": "inline", "streams": {"main": [launch]}}, {})
    return execute(config, keep_record=True).ledger.epochs[0]


def ops(epoch):
    return [[record.steps[code].op for code in record.program] for record in epoch.cores]


def test_every_gap_that_is_used_is_exact(tmp_path):
    file = tmp_path / "tangled.py"
    file.write_text(TANGLED)
    program = Program(recorded(file), Source())
    blocks = dict.fromkeys(statement.block for statement in program.ops if statement.block.file)
    predictions, refused = [], 0
    for gap in (Gap(block, at) for block in blocks for at in range(len(block.statements) + 1)):
        try:
            change = Editor(program).insert(gap, [MARK], program.runs)
            predictions.append((gap.described(), change.edits(), ops(applied(program, change)[0])))
        except Unfit:
            refused += 1
    wrong = []
    for place, edits, predicted in predictions:
        file.write_text(TANGLED)
        apply_edits([Finding(kind="advice", severity="warning", message="", edits=edits)])
        wrong += [place] * (ops(recorded(file)) != predicted)
    assert wrong == []
    assert len(predictions) > refused > 0
