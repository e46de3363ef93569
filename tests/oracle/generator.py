"""Draws small protocols: a few idioms, and in about half of them a slip or two."""

from collections import Counter
from dataclasses import replace

from tests.oracle.patterns import EVENTS, FLAGS, Builder
from tests.oracle.protocol import (
    Arrive,
    Await,
    Barrier,
    Launch,
    Lock,
    Move,
    Protocol,
    SetEvent,
    Unlock,
    WaitEvent,
    pipes_of,
    uses_queue,
)

MIXED = ("mix(1,2)",) * 6 + ("mix(1,1)", "mix(1,1)", "mix(0,1)", "mix(1,0)")
UNSCHEDULED = ("vector", "cube")
CROSS_CORE = (
    *[Builder.hand_over] * 5,
    *[Builder.tangle] * 4,
    *[Builder.contest, Builder.burst, Builder.direct] * 2,
    Builder.rendezvous,
    Builder.sync_all,
)
IN_CORE = (Builder.chain, Builder.chain, Builder.pipeline, Builder.pipeline, Builder.queued, Builder.queued)


def draw_protocol(random):
    chip = random.choice(("950", "a2", "950"))
    protocol = Protocol(chip, ai_cores=2, launches=[], auto_sync=random.randint(0, 2) == 2)
    random.choice((_add_one_launch, _add_one_launch, _add_one_launch, _add_streams))(random, protocol)
    for _ in range(random.choice((0, 0, 0, 1, 1, 2))):
        launch = random.choice(protocol.launches)
        _damage(random, protocol.chip, launch)
    return protocol


def _add_one_launch(random, protocol):
    kernel_type = random.choice(MIXED + UNSCHEDULED)
    blocks = random.choice((1, 1, 2) if kernel_type == "mix(1,2)" else (2, 1, 2))
    builder = Builder(random, protocol.chip, kernel_type, blocks, Counter())
    idioms = (*IN_CORE, Builder.far_apart) + (() if protocol.auto_sync else (Builder.peek,))
    if kernel_type in MIXED:
        idioms = CROSS_CORE * 2 + idioms
    for _ in range(random.choice((2, 1, 2, 3))):
        random.choice(idioms)(builder)
    protocol.launches.append(Launch(kernel_type, blocks, builder.programs))


def _add_streams(random, protocol):
    """Launches compete for a small chip, and one may read what an earlier one wrote."""
    protocol.ai_cores = random.choice((2, 1, 2, 3))
    global_rows, written = Counter(), []
    for stream in random.choice(((0, 1), (0, 1, 0), (0, 1), (0, 1, 2), (0, 0))):
        kernel_type = random.choice(("mix(1,1)", "mix(0,1)", "mix(1,0)", "mix(1,2)", "mix(0,1)", "vector"))
        room = protocol.ai_cores * (2 if kernel_type in ("mix(0,1)", "vector") else 1)
        batch_mode = random.randint(0, 2) == 2
        blocks = min(4, random.choice((room, room, max(1, room - 1), 1, room if batch_mode else room + 1)))
        builder = Builder(random, protocol.chip, kernel_type, blocks, global_rows)
        if written and builder.one_in(4):
            builder.read(random.choice(list(builder.programs)), random.choice(written))
        if kernel_type in MIXED:
            random.choice((Builder.rendezvous, Builder.rendezvous, Builder.hand_over, Builder.sync_all))(builder)
        else:
            builder.write(random.choice(list(builder.programs)), builder.fresh("shared", 2))
        written += builder.written
        protocol.launches.append(Launch(kernel_type, blocks, builder.programs, stream, batch_mode))


def _damage(random, chip, launch):
    """Makes one slip. The result is still legal for the chip, and may well still be sound."""
    places = [
        (core, index)
        for core, program in launch.programs.items()
        for index, op in enumerate(program)
        if not uses_queue(op)
    ]
    if not places:
        return
    core, index = random.choice(places)
    program = launch.programs[core]
    op = program[index]
    slip = random.choice(("alter", "move", "alter", "move", "drop", "repeat", "drop pair"))
    if slip == "alter":
        program[index] = _altered(random, op, pipes_of(core, chip))
    elif slip == "move":
        program.insert(max(0, index + random.choice((1, -1, 2, -2, 4, -4))), program.pop(index))
    elif slip == "repeat":
        program.insert(index, op)
    elif slip == "drop pair" and isinstance(op, SetEvent | Lock):
        partner = (WaitEvent if isinstance(op, SetEvent) else Unlock)(*vars(op).values())
        if partner in program[index:]:
            del program[program.index(partner, index)]
        del program[index]
    else:
        del program[index]


def _altered(random, op, pipes):
    match op:
        case Arrive() | Await() if random.randint(0, 2) == 2:
            return replace(op, flag=op.flag // 16 * 16 + random.choice(FLAGS))
        case Await(mode=mode) if mode != 4 and random.randint(0, 3) == 3:
            return replace(op, mode=0)  # H19: harmless
        case Arrive(mode=1 | 2) if random.randint(0, 3) == 3:
            return replace(op, mode=0 if "MTE1" in pipes else 3 - op.mode)
        case Arrive() | Await() | Barrier():
            return replace(op, pipe=random.choice(pipes))
        case SetEvent() | WaitEvent():
            return replace(op, flag=random.choice(EVENTS))
        case Lock() | Unlock():
            return replace(op, blocking=not op.blocking)
        case Move(atomic=str()):
            return replace(op, atomic=random.choice((None, "add", "max")))
        case Move():
            return replace(op, target=_shifted(random, op.target), source=_shifted(random, op.source))
    return op


def _shifted(random, span):
    if span is None or span.space not in ("shared", "UB"):
        return span
    return replace(span, start=max(0, span.start + random.choice((1, -1, -2))))
