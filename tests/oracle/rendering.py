"""Writes a protocol out as kernels on the public API, one operation a line, with a config that launches them."""

import msgspec

from tests.oracle.protocol import (
    INBOXES,
    QUEUE_PIPES,
    Arrive,
    Await,
    Barrier,
    Lock,
    Move,
    Place,
    QueueCall,
    SetEvent,
    SyncAll,
    Unlock,
    WaitEvent,
    queues_of,
)

HEADER = "from tests.oracle.kernel_parts import INBOX, Memory, asc, c, here, make_queues"
C_NAMES = {0: "inter", 1: "subblock", 2: "block", 4: "intra"}
GLOBAL_ROWS = 512


def render(protocol, path):
    """Returns the config, and the place in the protocol of each line that holds an operation.

    The config is also written beside the kernels, so that `ascdist launch` can repeat a disagreement.
    """
    lines, places, streams = [HEADER], {}, {}
    mark = 0
    for number, launch in enumerate(protocol.launches):
        lines += ["", "", "@asc.jit", f"def launch{number}(shared, out, marks):"]
        for core, program in launch.programs.items():
            mark += 1
            lines += [f"    if here({core.block}, {core.role!r}):", f"        m = Memory(shared, out, marks, {mark})"]
            if queues := queues_of(program):
                shapes = [(queue.position, queue.buffers) for queue in queues]
                lines.append(f"        pipe, {', '.join(queue.name for queue in queues)} = make_queues({shapes})")
            for index, op in enumerate(program):
                lines.append(f"        {_statement(op, through_c_api=(mark + number) % 2)}")
                places[len(lines)] = Place(number, core, index)
        streams.setdefault(f"s{launch.stream}", []).append(
            {
                "kernel": f"{path}:launch{number}",
                "type": launch.kernel_type,
                "blocks": launch.blocks,
                "batchmode": launch.batch_mode,
                "args": ["shared", "out", "marks"],
            }
        )
    config = {
        "chip": protocol.chip,
        "ai_cores": protocol.ai_cores,
        "auto_sync": protocol.auto_sync,
        "engine": "inline",
        "tensors": {
            "shared": {"shape": [GLOBAL_ROWS, 16], "init": -1},
            "out": {"shape": [GLOBAL_ROWS, 16]},
            "marks": {"dtype": "float16", "shape": [2048], "init": "arange"},
        },
        "streams": streams,
    }
    path.write_text("\n".join([*lines, ""]))
    path.with_suffix(".yaml").write_bytes(msgspec.yaml.encode(config))
    return config, places


def _statement(op, through_c_api):
    """Every other core uses the C API for its cross-core flags."""
    match op:
        case Arrive(pipe, mode, flag) | Await(pipe, mode, flag) if through_c_api:
            return f"c.asc_sync_{C_NAMES[mode]}_{'arrive' if isinstance(op, Arrive) else 'wait'}(c.PIPE_{pipe}, {flag})"
        case Arrive(pipe, mode, flag) | Await(pipe, mode, flag):
            verb = "set" if isinstance(op, Arrive) else "wait"
            return f"asc.cross_core_{verb}_flag({flag}, {mode}, asc.PipeID.PIPE_{pipe})"
        case SyncAll(aiv_only):
            return f"asc.sync_all(is_aiv_only={aiv_only})"
        case SetEvent(source, target, flag):
            return f"c.asc_sync_notify(c.PIPE_{source}, c.PIPE_{target}, {flag})"
        case WaitEvent(source, target, flag):
            return f"c.asc_sync_wait(c.PIPE_{source}, c.PIPE_{target}, {flag})"
        case Barrier(pipe):
            return f"asc.pipe_barrier(asc.PipeID.PIPE_{pipe})"
        case Lock(pipe, mutex, blocking) | Unlock(pipe, mutex, blocking):
            mode = "" if blocking else ", c.ASC_LOCK_NON_BLOCK"
            return f"c.asc_{type(op).__name__.lower()}(c.PIPE_{pipe}, {mutex}{mode})"
        case QueueCall(queue, call):
            return {
                "alloc": "{0}_tensor = {0}.alloc_tensor(asc.float32)",
                "enque": "{0}.enque({0}_tensor)",
                "deque": "{0}_tensor = {0}.deque(asc.float32)",
                "free": "{0}.free_tensor({0}_tensor)",
            }[call].format(queue.name)
    return _move(op)


def _move(move: Move):
    source, target = _operand(move.source), move.target and _operand(move.target)
    if move.pipe == "S":
        return f"{source}.get_value(0)"
    if move.pipe == "MTE1":
        return f"m.load_left({target}, {source})"
    if move.pipe == "M":
        return f"m.multiply({target}, {source})"
    rows = move.target.rows
    if move.pipe == "V":
        return f"asc.adds({target}, {source}, 1.0, count={rows * 16})"
    if move.pipe == "MTE2":
        return f"m.load({target}, {source}, rows={rows}, pitch={move.source.pitch})"
    if move.pipe == "FIX" and move.source.space == "mark":
        source = "m.marked_product"
    if move.pipe == "FIX" and move.target.space in INBOXES:
        return f"m.send_product({target}, sub_block={move.target.space[3]}, rows={rows})"
    atomic = f", atomic={move.atomic!r}" if move.atomic else ""
    verb = "store_product" if move.pipe == "FIX" else "store"
    return f"m.{verb}({target}, {source}, rows={rows}, pitch={move.target.pitch}{atomic})"


def _operand(span):
    if span.space.upper() in QUEUE_PIPES:
        return f"{span.space}_tensor"
    if span.space in INBOXES:
        return f"m.{'l1' if span.space == 'aic_inbox' else 'ub'}(INBOX + {span.start})"
    return "m.mark" if span.space == "mark" else f"m.{span.space.lower()}({span.start})"
