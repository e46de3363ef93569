"""Hands blocks to free physical cores, one by one (H10, H11, R20)."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import partial
from itertools import islice

from ascdist.hardware.dispatch import capacity, free_seats
from ascdist.machine.timing import Pauses, Timing
from ascdist.record import Launch

Seat = tuple[int, ...]


class _Progress:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.started = self.ended = 0
        self.asked = 0
        """Blocks about which the timing has been asked."""
        self.holds = 0
        self.prerequisites = 0


class Dispatcher:
    def __init__(self, launches: list[Launch], ai_cores: int, timing: Timing | None, pauses: Pauses) -> None:
        self._ai_cores, self._timing, self._pauses = ai_cores, timing, pauses
        self._busy: set[int] = set()
        self._unfinished = {launch.number: _Progress(launch) for launch in launches}
        self._followers: defaultdict[int, list[_Progress]] = defaultdict(list)
        for progress in self._unfinished.values():
            for earlier in self._unfinished.keys() & progress.launch.after:
                self._followers[earlier].append(progress)
                progress.prerequisites += 1
        self._turns = deque(progress for progress in self._unfinished.values() if not progress.prerequisites)
        self.open = True
        """False once a fault has ended the run: no further launch begins."""

    @property
    def is_finished(self) -> bool:
        return not self._unfinished

    def has_ended(self, launch: int) -> bool:
        return launch not in self._unfinished

    def place(self) -> Iterator[tuple[Launch, int, Seat]]:
        """Every block that can start now. Free cores go to the launches in turn."""
        while able := [(progress, seats) for progress in self._turns if (seats := self._seats_for(progress))]:
            progress, seats = able[self._timing.pick(len(able)) if self._timing else 0]
            for seat in seats:
                self._busy.update(seat)
                progress.started += 1
                yield progress.launch, progress.started - 1, seat
            self._turns.remove(progress)
            if progress.started < progress.launch.blocks:
                self._turns.append(progress)

    def end_block(self, launch: int, seat: Seat) -> None:
        self._busy.difference_update(seat)
        progress = self._unfinished[launch]
        progress.ended += 1
        if progress.ended == progress.launch.blocks:
            del self._unfinished[launch]
            for follower in self._followers.pop(launch, ()):
                follower.prerequisites -= 1
                if not follower.prerequisites and self.open:
                    self._turns.append(follower)

    def _seats_for(self, progress: _Progress) -> list[Seat]:
        launch = progress.launch
        needed = 1
        if launch.batch_mode and not progress.started:
            needed = min(launch.blocks, capacity(launch.kernel_type, self._ai_cores))
        while self._timing and progress.asked < progress.started + needed:
            if pause := self._timing.dispatch(launch, progress.asked):
                progress.holds += 1
                self._pauses.add(pause, partial(_let_go, progress))
            progress.asked += 1
        if progress.holds:
            return []
        seats = list(islice(free_seats(launch.kernel_type, self._ai_cores, self._busy), needed))
        return seats if len(seats) == needed else []


def _let_go(progress: _Progress) -> None:
    progress.holds -= 1
