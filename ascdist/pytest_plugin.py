"""The fixture `ascdist_cluster` and the marker `ascdist_chaos`.

Every pytest run in the environment loads this module, so it imports the rest of ascdist only once a test needs it.
"""

import sys
import threading
import traceback
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ascdist.config.document import Target
    from ascdist.result import Result

_DEFAULT_RUNS = 20
_CLUSTER = pytest.StashKey["WarmCluster"]()


class WarmCluster:
    """Processes that start on first use and serve every later run. Threads take turns on them."""

    def __init__(self) -> None:
        from ascdist.runner import WarmEngines

        self.last: Result | None = None
        """The current test's latest result."""
        self._engines = WarmEngines()
        self._turn = threading.Lock()

    def run(self, target: "Target", **overrides: Any) -> "Result":
        """As `ascdist.run`."""
        __tracebackhide__ = True
        from ascdist.config.loading import load_config
        from ascdist.runner import execute, prepare

        config = load_config(target, overrides)
        program = prepare(config)
        with self._turn:
            self.last = result = execute(config, self._engines.engine_for(config), program=program)
        return result

    def close(self) -> None:
        self._engines.close()


@pytest.fixture(scope="session")
def ascdist_cluster(pytestconfig: pytest.Config) -> Iterator[WarmCluster]:
    """Warm ascdist processes. `.run(config, **overrides)` is `ascdist.run` without the start-up."""
    with closing(WarmCluster()) as cluster:
        pytestconfig.stash[_CLUSTER] = cluster
        yield cluster


@pytest.fixture
def ascdist_seed(request: pytest.FixtureRequest) -> Iterator[int | None]:
    """The seed that `ascdist_chaos` gives every run of this test; None in a test without the marker."""
    seed = getattr(request, "param", None)
    with pytest.MonkeyPatch.context() as patch:
        if seed is not None:
            from ascdist.config.loading import SEED_VARIABLE

            patch.setenv(SEED_VARIABLE, str(seed))
        yield seed


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ascdist")
    group.addoption("--ascdist-runs", type=int, metavar="N", help="Run each ascdist_chaos test under N seeds.")
    group.addoption("--ascdist-seed", type=int, metavar="SEED", help="Run each ascdist_chaos test under this seed.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"ascdist_chaos(runs={_DEFAULT_RUNS}, seed=0): repeat the test under `runs` chaos seeds from `seed`."
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if (marker := metafunc.definition.get_closest_marker("ascdist_chaos")) is None:
        return
    try:
        seeds = _seeds(metafunc.config, *marker.args, **marker.kwargs)
    except TypeError:
        seeds = range(0)
    if not seeds or seeds[0] < 0:
        usage = "ascdist_chaos takes `runs` (a whole number, at least 1) and `seed` (at least 0)"
        pytest.fail(f"{metafunc.definition.nodeid}: {usage}", pytrace=False)
    # First, so that runs in the test's own fixtures get the seed too.
    if "ascdist_seed" in metafunc.fixturenames:
        metafunc.fixturenames.remove("ascdist_seed")
    metafunc.fixturenames.insert(0, "ascdist_seed")
    metafunc.parametrize("ascdist_seed", seeds, indirect=True, ids="seed{}".format)


def pytest_runtest_setup(item: pytest.Item) -> None:
    if cluster := item.config.stash.get(_CLUSTER, None):
        cluster.last = None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and call.excinfo and "ascdist.result" in sys.modules:
        for result in _results_behind(item, call.excinfo):
            if (text := str(result)) not in str(call.excinfo.value):
                report.sections.append(("ascdist report", text))
        if (seed := getattr(getattr(item, "callspec", None), "params", {}).get("ascdist_seed")) is not None:
            report.sections.append(("ascdist chaos", f"seed {seed}; repeat it with --ascdist-seed {seed}"))
    return report


def _seeds(config: pytest.Config, runs: int = _DEFAULT_RUNS, seed: int = 0) -> range:
    if (chosen := config.getoption("ascdist_seed")) is not None:
        runs, seed = 1, chosen
    if (count := config.getoption("ascdist_runs")) is not None:
        runs = count
    return range(seed, seed + runs)


def _results_behind(item: pytest.Item, failure: pytest.ExceptionInfo[BaseException]) -> list["Result"]:
    """Those that the failing code holds in variables, and the cluster's latest."""
    from ascdist.result import Result

    held = [value for frame, _ in traceback.walk_tb(failure.tb) for value in frame.f_locals.values()]
    if cluster := item.config.stash.get(_CLUSTER, None):
        held.append(cluster.last)
    return list({id(value): value for value in held if issubclass(type(value), Result)}.values())
