"""The engine for `hosts`: GM and the scheduler module stay here, and the cores run on Dask workers."""

from contextlib import ExitStack
from typing import Any

from ascdist.config.schema import Hosts
from ascdist.engines.cluster import check_descriptors
from ascdist.errors import InputError
from ascdist.findings import Reason
from ascdist.machine.arena import Arena
from ascdist.machine.messages import Batch, Outcome
from ascdist.remote.dask import connected, require_installed, workers_of
from ascdist.remote.session import Lost, Session
from ascdist.remote.sockets import address_of


class SpreadCluster:
    """Its processes start with the first batch, and stay warm from one run to the next."""

    def __init__(self, dask: Any, hosts: Hosts) -> None:
        self._address = address_of(hosts.interface)
        self._session: Session | None = None
        with ExitStack() as stack:
            self._client = stack.enter_context(connected(dask))
            self._workers = _workers_named(self._client, hosts.workers)
            self._held = stack.pop_all()
        self._turns = hosts.workers
        self.arena = Arena()

    def execute(self, batch: Batch) -> Outcome:
        check_descriptors(2 * batch.setup.ai_cores)  # Room for the third connection of each core.
        outcome = None
        try:
            self._session = self._session or Session(
                self._client, self._address, self._workers, self._turns, self.arena
            )
            outcome = self._session.execute(batch)
        except (Lost, EOFError, ConnectionError) as loss:
            why = str(loss) if isinstance(loss, Lost) else "the scheduler's process died"
            outcome = Outcome([], [], finished=False, lost=Reason(why))
        finally:
            # After a loss or an interrupt the other cores are in mid-block; the next run starts afresh.
            if outcome is None or outcome.lost:
                self._end_session()
        return outcome

    def count_processes(self, cores: int) -> int:
        return cores + 1

    def close(self) -> None:
        self._end_session()
        self._held.close()
        self.arena.close()

    def _end_session(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()


def _workers_named(client: Any, names: tuple[str, ...]) -> dict[str, Any]:
    """What Dask calls each. A name, unlike an address, still holds once a worker has been restarted."""
    workers = workers_of(client)
    known = {str(name): name for name in workers.values()}
    for name in names:
        if name not in known and name not in workers:
            have = ", ".join(sorted(known)) or "none"
            raise InputError(f"hosts.workers: the Dask cluster has no worker `{name}`; it has {have}")
    require_installed(client, {address: name for address, name in workers.items() if {address, str(name)} & {*names}})
    return {name: known.get(name, name) for name in names}
