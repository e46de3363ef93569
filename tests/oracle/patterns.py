"""The idioms that kernels are made of. Most are sound alone, but they share IDs, and so can disturb each other."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from tests.oracle.protocol import (
    QUEUE_PIPES,
    ROLES,
    Arrive,
    Await,
    Barrier,
    Core,
    Lock,
    Move,
    Queue,
    QueueCall,
    SetEvent,
    Span,
    SyncAll,
    Unlock,
    WaitEvent,
    pipes_of,
)

FLAGS = (0, 1, 2, 15)
EVENTS = (2, 3, 4)
MUTEXES = (20, 21, 22)
"""Queues take their event IDs and mutexes from below these."""
FRACTAL_ROWS = 8


class Channel(NamedTuple):
    """The cores on each side of one cross-core signal, each with what it adds to the ID."""

    mode: int
    senders: dict[Core, int]
    receivers: dict[Core, int]

    @property
    def reverse(self):
        return Channel(self.mode, self.receivers, self.senders)


class Builder:
    """Appends idioms to the programs of one launch."""

    def __init__(self, random, chip, kernel_type, blocks, global_rows):
        self.random = random
        self.chip = chip
        self.kernel_type = kernel_type
        self.programs = {Core(block, role): [] for block in range(blocks) for role in ROLES[kernel_type]}
        self.global_rows = global_rows
        self.local_rows = {core: Counter() for core in self.programs}
        self.written = []
        self.queues = 0

    def one_in(self, count):
        return self.random.randint(1, count) == count

    def fresh(self, space, rows, core=None, pitch=1):
        used = self.local_rows[core] if core else self.global_rows
        start = used[space] + (-used[space] % FRACTAL_ROWS if rows >= FRACTAL_ROWS else 0)
        used[space] = start + rows * pitch
        return Span(space, start, rows, pitch)

    def any_pipe(self, core):
        return self.random.choice(pipes_of(core, self.chip))

    def waiting_pipe(self, core):
        return self.random.choice((*pipes_of(core, self.chip), "S"))

    def write(self, core, target, atomic=None):
        pipe = "MTE3" if not core.is_cube or (self.chip == "a2" and self.one_in(4)) else "FIX"
        self.programs[core].append(Move(pipe, target, Span("mark", 0, target.rows), atomic))
        self.written.append(target)
        return pipe

    def read(self, core, source):
        self.programs[core].append(Move("MTE2", self.fresh("L1" if core.is_cube else "UB", source.rows, core), source))

    def order(self, core, before, after):
        """Puts what follows on one pipe after what has gone on another."""
        program = self.programs[core]
        if before == "S":
            return
        if before == after:
            program.append(Barrier(before))
        elif self.one_in(5) or (core.is_cube and {before, after} == {"M", "MTE3"}):  # H39
            program.append(Barrier("ALL"))
        elif self.chip == "950" and self.one_in(4):
            mutex = self.random.choice(MUTEXES)
            blocking = self.one_in(2)
            program += [Lock(before, mutex, blocking), Unlock(before, mutex, blocking)]
            program += [Lock(after, mutex), Unlock(after, mutex)]
        else:
            event = self.random.choice(EVENTS)
            program += [SetEvent(before, after, event), WaitEvent(before, after, event)]

    def channel(self):
        block = self.random.choice([core.block for core in self.programs])
        cube = {core: 0 for core in self.programs if core.block == block and core.is_cube}
        vectors = {core: 0 for core in self.programs if core.block == block and not core.is_cube}
        modes = {"mix(1,2)": (2, 1, 0, 2, 4, 4) if self.chip == "950" else (2, 1, 0), "mix(1,1)": (2, 2, 0, 1)}
        mode = self.random.choice(modes.get(self.kernel_type, (0,)))
        if mode == 0:
            is_cube = self.random.choice(list(self.programs)).is_cube
            peers = {core: 0 for core in self.programs if core.is_cube == is_cube}
            return Channel(0, peers, peers)
        if mode == 1:
            return Channel(1, vectors, vectors)
        channel = Channel(2, cube, vectors)
        if mode == 4:
            sub_block = self.random.randint(0, 1)
            channel = Channel(4, dict.fromkeys(cube, 16 * sub_block), {list(vectors)[sub_block]: 0})
        return channel.reverse if self.one_in(2) else channel

    def arrive(self, channel, flag, core, after):
        """Signals once the work on the pipe `after` is done."""
        pipe = self.any_pipe(core) if self.one_in(5) else after
        if pipe != after:
            self.order(core, after, pipe)
        self.programs[core].append(Arrive(pipe, channel.mode, flag + channel.senders[core]))

    def wait(self, channel, flag, core, before):
        """Holds the pipe `before` until the signal comes."""
        pipe = self.waiting_pipe(core) if self.one_in(3) else before
        self.programs[core].append(Await(pipe, channel.mode, flag + channel.receivers[core]))
        if pipe != before and self.chip == "950":
            self.order(core, pipe, before)

    def signal(self, channel, flag):
        for core in channel.senders:
            self.arrive(channel, flag, core, self.any_pipe(core))
        for core in channel.receivers:
            self.wait(channel, flag, core, self.any_pipe(core))

    def hand_over(self):
        """Senders write GM and receivers read it; with several tiles, the slots are acknowledged and used again."""
        channel = self.channel()
        ready, free = self.random.sample(FLAGS, 2)
        if channel.senders != channel.receivers and self.one_in(3):
            free = ready
        rows = self.random.randint(1, 3)
        atomic = self.random.choice((None, None, None, "add", "max"))
        if atomic:
            slots = dict.fromkeys(channel.senders, self.fresh("shared", rows))
        elif len(channel.senders) == 2 and self.one_in(2):
            comb = self.fresh("shared", rows, pitch=2)
            slots = {core: Span("shared", comb.start + lane, rows, 2) for lane, core in enumerate(channel.senders)}
        else:
            slots = {core: self.fresh("shared", rows) for core in channel.senders}
        for tile in range(self.random.choice((1, 1, 2))):
            if tile:
                for core in channel.receivers:
                    self.arrive(channel.reverse, free, core, "MTE2")
                for core in channel.senders:
                    self.wait(channel.reverse, free, core, "FIX" if core.is_cube else "MTE3")
            for core, slot in slots.items():
                self.arrive(channel, ready, core, self.write(core, slot, atomic))
            for core in channel.receivers:
                self.wait(channel, ready, core, "MTE2")
                self.read(core, self.random.choice(list(slots.values())))

    def sync_all(self):
        """One core writes before the library's barrier, and one reads after it."""
        roles = ROLES[self.kernel_type]
        if roles == ("aic",):
            return
        aiv_only = "aic" not in roles or self.one_in(2)
        cores = [core for core in self.programs if not (aiv_only and core.is_cube) or self.one_in(4)]
        slot = self.fresh("shared", 2)
        self.write(self.random.choice(cores), slot)
        for program in self.programs.values():
            program.append(SyncAll(aiv_only))
        self.read(self.random.choice(cores), slot)

    def direct(self):
        """Each sender writes straight into a receiver's memory (H6)."""
        channel = self.channel()
        if (self.chip, self.kernel_type) != ("950", "mix(1,2)") or channel.mode < 2:
            return
        flag = self.random.choice(FLAGS)
        receiver = self.random.choice(list(channel.receivers))
        for core in channel.senders:
            slot = self.fresh(f"{receiver.role}_inbox", FRACTAL_ROWS, receiver)
            pipe = "FIX" if core.is_cube else "MTE3"
            self.programs[core].append(Move(pipe, slot, Span("mark", 0, FRACTAL_ROWS)))
            self.arrive(channel, flag, core, pipe)
        pipe, space = ("MTE1", "L0A") if receiver.is_cube else ("V", "UB")
        for core in channel.receivers:
            self.wait(channel, flag, core, pipe if core == receiver else self.any_pipe(core))
        self.programs[receiver].append(Move(pipe, self.fresh(space, FRACTAL_ROWS, receiver), slot))

    def rendezvous(self):
        self.signal(self.channel(), self.random.choice(FLAGS))

    def burst(self):
        """About as many sets as a counter holds, perhaps with an acknowledgement among them."""
        channel = self.channel()
        forward, backward = self.random.sample(FLAGS, 2)
        count = self.random.choice((16, 15, 17, 14, 18))
        window = self.random.choice((count, 8, 15, 16))
        pipes = {core: self.any_pipe(core) for core in channel.senders | channel.receivers}
        for number in range(1, count + 1):
            for core, offset in channel.senders.items():
                self.programs[core].append(Arrive(pipes[core], channel.mode, forward + offset))
            for core, offset in channel.receivers.items():
                self.programs[core].append(Await(pipes[core], channel.mode, forward + offset))
            if number % window == 0 and number < count:
                for core in channel.receivers:
                    self.arrive(channel.reverse, backward, core, pipes[core])
                for core in channel.senders:
                    self.wait(channel.reverse, backward, core, pipes[core])

    def contest(self):
        """Two waits for one ID, perhaps on two pipes, with a reply that the second signal depends on."""
        channel = self.channel()
        forward, backward = self.random.sample(FLAGS, 2)
        for core in channel.senders:
            self.arrive(channel, forward, core, self.any_pipe(core))
        for core in channel.receivers:
            pipe = self.any_pipe(core)
            self.wait(channel, forward, core, pipe)
            self.arrive(channel.reverse, backward, core, pipe)
        for core in channel.senders:
            pipe = self.any_pipe(core)
            self.wait(channel.reverse, backward, core, pipe)
            self.arrive(channel, forward, core, pipe)
        for core in channel.receivers:
            self.wait(channel, forward, core, self.any_pipe(core))

    def tangle(self):
        """Several signals on one ID, on any pipes and perhaps in several modes, with a write and a read among them."""
        first = self.channel()
        channels = [self.random.choice((first, first, first.reverse, self.channel())) for _ in range(3)]
        channels = [first, *channels[: self.random.randint(1, 3)]]
        flag = self.random.choice(FLAGS)
        slot = self.fresh("shared", 1)
        writer, reader = self.random.choice(list(first.senders)), self.random.choice(list(first.receivers))
        store = self.write(writer, slot)
        read_after = self.random.randint(0, len(channels) - 1)
        for number, channel in enumerate(channels):
            for core, offset in channel.senders.items():
                pipe = store if core == writer and not self.one_in(3) else self.any_pipe(core)
                self.programs[core].append(Arrive(pipe, channel.mode, flag + offset))
            for core, offset in channel.receivers.items():
                pipe = "MTE2" if core == reader and not self.one_in(3) else self.waiting_pipe(core)
                self.programs[core].append(Await(pipe, channel.mode, flag + offset))
                if self.one_in(3):
                    self.order(core, pipe, self.any_pipe(core))
            if number == read_after:
                self.read(reader, slot)

    def stages(self, core):
        """One tile's way through a core, on buffers of its own."""
        if core.is_cube:
            spans = [self.fresh(space, FRACTAL_ROWS, core) for space in ("L1", "L0A")]
            spans.append(self.fresh("L0C", 2 * FRACTAL_ROWS, core))
            pipes = ("MTE2", "MTE1", "M", "FIX")
        else:
            rows = self.random.randint(1, 3)
            spans = (
                [self.fresh("UB", rows, core)] * 2 if self.one_in(3) else [self.fresh("UB", rows, core) for _ in "ab"]
            )
            pipes = ("MTE2", "V", "MTE3")
        spans = [self.fresh("shared", spans[0].rows), *spans, self.fresh("out", spans[-1].rows)]
        return [Move(pipe, target, source) for pipe, (source, target) in zip(pipes, pairwise(spans), strict=True)]

    def chain(self):
        """Each step waits for the one before. A step may be done twice, and S may look at a result."""
        core = self.random.choice(list(self.programs))
        moves = []
        for move in self.stages(core):
            moves += [move] * (2 if self.one_in(3) else 1)
        self.programs[core].append(moves[0])
        for before, after in pairwise(moves):
            self.order(core, before.pipe, after.pipe)
            self.programs[core].append(after)

    def peek(self):
        """S reads what was loaded. Only for kernels without auto-sync."""
        core = self.random.choice(list(self.programs))
        if not core.is_cube:
            self.read(core, self.fresh("shared", 1))
            loaded = self.programs[core][-1].target
            self.order(core, "MTE2", "S")
            self.programs[core].append(Move("S", None, loaded))

    def far_apart(self):
        """One write twice on one pipe, with about as many entries between as R15 takes for an order."""
        core = self.random.choice(list(self.programs))
        load = self.stages(core)[0]
        between = self.random.randint(14, 17)
        target = "MTE1" if core.is_cube else "V"
        self.programs[core].append(load)
        for _ in range(between):
            self.programs[core] += [SetEvent("MTE2", target, EVENTS[0]), WaitEvent("MTE2", target, EVENTS[0])]
        self.programs[core].append(load)

    def pipeline(self):
        """Tiles share buffers, which are guarded both ways by events or by mutexes."""
        core = self.random.choice(list(self.programs))
        program = self.programs[core]
        moves = self.stages(core)
        links = [(before.pipe, after.pipe) for before, after in pairwise(moves)]
        event = self.random.choice(EVENTS)
        with_mutexes = self.chip == "950" and self.one_in(2)
        if not with_mutexes:
            program += [SetEvent(consumer, producer, event) for producer, consumer in links]
        for _ in range(2):
            moves[-1] = Move(moves[-1].pipe, self.fresh("out", moves[-1].target.rows), moves[-1].source)
            for move in moves:
                if with_mutexes:
                    guards = [mutex for mutex, link in zip(MUTEXES, links, strict=False) if move.pipe in link]
                    program += [*(Lock(move.pipe, m) for m in guards), move, *(Unlock(move.pipe, m) for m in guards)]
                else:
                    others = [pipe for link in links if move.pipe in link for pipe in link if pipe != move.pipe]
                    program += [WaitEvent(other, move.pipe, event) for other in others]
                    program += [move, *(SetEvent(move.pipe, other, event) for other in others)]
        if not with_mutexes:
            program += [WaitEvent(consumer, producer, event) for producer, consumer in links]

    def queued(self):
        """Tiles pass through a `TQue`, sometimes with one of the usual mistakes."""
        core = self.random.choice(list(self.programs))
        if core.is_cube or self.queues == 2:
            return
        position = ("VECIN", "VECOUT")[self.queues] if self.queues else self.random.choice(("VECIN", "VECIN", "VECOUT"))
        self.queues = 2 if position == "VECOUT" else 1
        queue = Queue(position.lower(), position, buffers=self.random.randint(1, 2))
        tensor = Span(queue.name)
        producer, consumer = QUEUE_PIPES[position]
        alloc, enque, deque, free = (QueueCall(queue, call) for call in ("alloc", "enque", "deque", "free"))
        mistake = self.random.choice((None,) * 6 + ("no hand-over", "late use", "late fill", "no enque", "no free"))
        ahead = self.random.randint(1, queue.buffers)
        for _ in range(self.random.randint(1, 3) if mistake != "no free" else 3):
            for _ in range(ahead):
                source = self.fresh("shared", 1) if producer == "MTE2" else Span("mark")
                fill = Move(producer, tensor, source)
                filling = {"no hand-over": [fill], "no enque": [fill], "late fill": [enque, fill]}
                self.programs[core] += [alloc, *filling.get(mistake, [fill, enque])]
                if mistake == "no hand-over":
                    break
            for _ in range(1 if mistake == "no hand-over" else ahead):
                use = Move(consumer, self.fresh("UB", 1, core) if consumer == "V" else self.fresh("out", 1), tensor)
                using = {"no hand-over": [use, free], "late use": [deque, free, use], "no free": [deque, use]}
                self.programs[core] += using.get(mistake, [deque, use, free])
