"""Fixes for blocks that wait for blocks which cannot get a core: batch mode, or fewer blocks (H10, H12)."""

from msgspec import structs

from ascdist.advice.changes import Change
from ascdist.advice.subject import Budget, Subject
from ascdist.analysis.hangs import Hang, stops_of
from ascdist.analysis.trace import Trace
from ascdist.analysis.wiring import Wiring
from ascdist.findings import Finding, Kind, Severity
from ascdist.hardware.dispatch import capacity
from ascdist.phrases import counted
from ascdist.record import Action, Epoch, Launch

_HOW = "`batchmode: true` in the config, or `__schedmode__(1)` on the kernel"
_PARTLY_CHECKED = "the fix was checked on the blocks that started, and against the rule for dispatch"


def batch_mode(epoch: Epoch) -> Change:
    """For every launch that has an all-core barrier and can share the chip."""
    launches = _crowded(epoch)
    return Change(_batch_sentence(launches), batched=frozenset(launch.number for launch in launches))


def fix_starvation(subject: Subject, finding: Finding, budget: Budget) -> None:
    """For a run that hung with blocks left over. These have no record, so the launches are cut to those that have."""
    epoch = subject.epoch
    trace = Trace(epoch)
    if finding.kind is not Kind.DEADLOCK or not Hang(Wiring(trace), stops_of(trace.cores)).is_starved:
        return
    started = {number: len({core.record.block for core in cores}) for number, cores in trace.cores_of.items()}
    stuck = [launch for launch in trace.launches.values() if 0 < started[launch.number] < launch.blocks]
    too_large = [launch for launch in stuck if launch.blocks > capacity(launch.kernel_type, epoch.ai_cores)]
    crowded = _crowded(epoch)
    host = [
        structs.replace(
            step, work=structs.replace(work, blocks=started[work.number], batch_mode=work.batch_mode or work in crowded)
        )
        if isinstance(work := step.work, Launch)
        else step
        for step in epoch.host
        if not isinstance(step.work, Launch) or started[step.work.number]
    ]
    cores = [structs.replace(record, stops={}, unissued=0) for record in epoch.cores]
    analysis = subject.analyse(structs.replace(epoch, host=host, cores=cores, hung=False), budget)
    known = {other.identity for other in subject.analysis.findings if other.kind is not Kind.DEADLOCK}
    if any(other.severity is Severity.ERROR and other.identity not in known for other in analysis.findings):
        return
    sentences = [
        f"Launch `{launch.name}` with at most {counted(capacity(launch.kernel_type, epoch.ai_cores), 'block')}, "
        f"not {launch.blocks}: a barrier needs every block on a core at once (H10)."
        for launch in too_large
    ]
    if sentences := list(dict.fromkeys(sentences + [_batch_sentence(crowded)] * bool(crowded))):
        finding.fix, finding.fix_checked = " ".join(sentences), True
        finding.notes.append(_PARTLY_CHECKED)


def _crowded(epoch: Epoch) -> list[Launch]:
    """A launch that has not started may have a barrier too, if it runs the same kernel."""
    with_barrier = {
        epoch.launches[record.launch].name
        for record in epoch.cores
        if any(
            step.op.action is Action.SLOT_WAIT or (step.op.action is Action.ARRIVE and step.op.mode == 0)
            for step in record.steps
        )
    }
    steps = [
        (step, step.work) for step in epoch.host if isinstance(step.work, Launch) and step.work.name in with_barrier
    ]
    return [
        launch
        for step, launch in steps
        if not launch.batch_mode
        and any(other.stream != step.stream and not (step.follows(other) or other.follows(step)) for other, _ in steps)
    ]


def _batch_sentence(launches: list[Launch]) -> str:
    names = " and ".join(dict.fromkeys(f"`{launch.name}`" for launch in launches))
    streams = ", ".join(dict.fromkeys(f"`{launch.stream}`" for launch in launches))
    return f"Launch {names} in batch mode on {'streams' if ',' in streams else 'stream'} {streams}: {_HOW}."
