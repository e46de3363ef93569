"""What a change does to the record: the epoch that the edited source would issue."""

import numpy as np
from msgspec import structs

from ascdist.advice.changes import Addition, Change, Rewrite
from ascdist.advice.program import ENTERING, LEAVING, Program, Run
from ascdist.analysis.trace import Numbers
from ascdist.findings import Frame
from ascdist.record import CoreRecord, Epoch, Step


def applied(program: Program, change: Change) -> tuple[Epoch, list[Numbers]]:
    """The whole epoch that the edited source would issue, and each core's old index of each instruction, or -1."""
    additions: dict[Run, list[Addition]] = {run: [] for run in program.runs}
    rewrites: dict[Run, list[Rewrite]] = {run: [] for run in program.runs}
    for addition in change.additions:
        additions[addition.run].append(addition)
    for rewrite in change.rewrites:
        rewrites[rewrite.run].append(rewrite)
    edited = [_edited(run.record, additions[run], rewrites[run]) for run in program.runs]
    host = [
        structs.replace(step, work=structs.replace(step.work, batch_mode=True))
        if getattr(step.work, "number", None) in change.batched
        else step
        for step in program.epoch.host
    ]
    epoch = structs.replace(program.epoch, host=host, cores=[record for record, _ in edited], hung=False)
    return epoch, [origins for _, origins in edited]


def _edited(record: CoreRecord, additions: list[Addition], rewrites: list[Rewrite]) -> tuple[CoreRecord, Numbers]:
    """Sync has no operands and no tickets, so only what is indexed by instruction has to move."""
    record = structs.replace(record, stops={}, unissued=0, overflows=[], findings=[])
    codes, steps = record.program.copy(), list(record.steps)
    origins = np.arange(len(codes))
    if not additions and not rewrites:
        return record, origins
    for _, indices, op in rewrites:
        old, which = np.unique(codes[indices], return_inverse=True)
        codes[indices] = len(steps) + which if op else -1
        steps += [structs.replace(steps[code], op=op) for code in old.tolist()] if op else []
    rows = []
    for _, gap, (positions, phases, depth), op in additions:
        nesting = np.select([phases == LEAVING, phases == ENTERING], [-depth, depth])
        rows.append(np.stack(np.broadcast_arrays(len(steps), gap.at, nesting, phases, positions)))
        anchor = gap.previous or gap.block.statements[0]
        steps.append(Step(op, (Frame(gap.block.file, anchor.last, "<added>"),)))
    if rows:
        table = np.concatenate(rows, axis=1)
        added, *_, positions = table[:, np.lexsort(table)]
        codes, origins = np.insert(codes, positions, added), np.insert(origins, positions, -1)
    codes, origins = codes[codes >= 0], origins[codes >= 0]
    used, program = np.unique(codes, return_inverse=True)
    moved = np.full(len(record.program), -1)
    moved[origins[origins >= 0]] = np.flatnonzero(origins >= 0)
    log = record.log.copy()
    log[:, 0] = moved[log[:, 0]]
    record = structs.replace(
        record,
        steps=[steps[code] for code in used.tolist()],
        packed_program=program.astype(np.int32).tobytes(),
        packed_log=log[log[:, 0] >= 0].tobytes(),
        footprints={moved.item(index): footprint for index, footprint in record.footprints.items()},
    )
    return record, origins
