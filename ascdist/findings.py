"""The report: plain data that every output format reads. It is stored as JSON, so fields may only be added."""

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct, field

REPORT_FORMAT = 1


class Kind(StrEnum):
    DEADLOCK = "deadlock"
    LIVELOCK = "livelock"
    RACE = "race"
    SAME_PIPE_HAZARD = "same-pipe-hazard"
    CACHE_HAZARD = "cache-hazard"
    COUNTER_OVERFLOW = "counter-overflow"
    DOUBLE_SET = "double-set"
    LEFTOVER_FLAG = "leftover-flag"
    FLAG_CONFLICT = "flag-conflict"
    QUEUE_DEPTH = "queue-depth"
    ADVICE = "advice"
    ILLEGAL_USE = "illegal-use"
    QUEUE_MISUSE = "queue-misuse"
    OUT_OF_BOUNDS = "out-of-bounds"
    MISALIGNED = "misaligned"
    UNINITIALISED_READ = "uninitialised-read"
    WRONG_RESULT = "wrong-result"
    KERNEL_ERROR = "kernel-error"

    @property
    def limits_proof(self) -> bool:
        """Whether a warning of this kind keeps the verdict at `passed`."""
        return self not in (Kind.ADVICE, Kind.UNINITIALISED_READ)


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Verdict(StrEnum):
    PROVED = "proved"
    PASSED = "passed"
    FAILED = "failed"
    INCOMPLETE = "incomplete"

    @property
    def exit_status(self) -> int:
        return {Verdict.FAILED: 1, Verdict.INCOMPLETE: 3}.get(self, 0)


class Frame(Struct, frozen=True):
    file: str
    line: int
    function: str = ""


class Match(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Selects steps of a run. Every field that is given narrows the match."""

    core: str | None = None
    """A glob over names such as `aiv0.1`."""
    pipe: str | None = None
    at: Literal["dispatch", "instruction", "wait", "complete", "arrive"] | None = None
    """Default: `instruction`."""
    flag: int | None = None
    nth: int | None = None
    """Counts matches from 1, in program order, for each launch and core."""
    stream: str | None = None
    launch: int | None = None
    """Counts the run's launches from 0, in the order that the host made them."""
    file: str | None = None
    line: int | None = None


class Delay(Match, frozen=True, kw_only=True):
    ms: float | None = None
    until: Literal["idle"] | None = None


class Site(Struct, kw_only=True):
    """One place that takes part in a finding."""

    file: str = ""
    line: int = 0
    core: str = ""
    pipe: str = ""
    stack: list[Frame] = []
    """The callers, innermost first."""
    label: str = ""
    """What happens here, such as `writes x[0:1024]`."""
    iteration: int | None = None
    """Which execution of this line on this core, from 1; None if it ran once."""
    launch: int | None = None
    physical: str = ""
    """The physical core, where the run has several launches."""
    index: int | None = None
    """The instruction's position in its core's program."""


class Edit(Struct, frozen=True):
    """One change to the source that a fix asks for."""

    action: Literal["insert-before", "insert-after", "replace", "delete"]
    file: str
    line: int
    text: str = ""


class Sighting(Struct, kw_only=True):
    """The smallest point of a sweep at which a stress run met a finding, and how often it met it in all."""

    point: dict[str, Any] = {}
    """The swept keys and their values there."""
    seed: int | None = None
    config: dict[str, Any] = {}
    """The config at that point, which `replay` runs."""
    command: str = ""
    """The shell command that repeats it."""
    runs: int = 1
    observed_runs: int = 0
    points: int = 1


class Finding(Struct, kw_only=True):
    kind: Kind
    severity: Severity
    observed: bool = False
    message: str
    fix: str = ""
    fix_checked: bool = False
    """The fix was applied to the recorded instructions: this finding went and no other appeared."""
    edits: list[Edit] = []
    sites: list[Site] = []
    witness: list[Delay] = []
    notes: list[str] = []
    """Further lines of explanation, such as the wait cycle."""
    cores: list[str] = []
    """Every core on which the first site has this finding."""
    count: int = 1
    subject: str = ""
    """What tells this finding from others where source lines cannot, such as the tensor of a wrong result."""
    sighting: Sighting | None = None
    """Only in a stress report."""

    @property
    def identity(self) -> tuple[object, ...]:
        """Findings with one identity are one bug: same kind, same source lines with their callers."""
        places = frozenset((site.file, site.line, tuple(site.stack)) for site in self.sites)
        return self.kind, self.severity, self.subject or places or self.message


class Reason(Struct, frozen=True):
    """Why a run is not proved, or did not finish."""

    reason: str
    file: str = ""
    line: int = 0
    core: str = ""


class Stats(Struct, kw_only=True):
    processes: int = 0
    launches: int = 0
    instructions: int = 0
    arrives: int = 0
    seconds: float = 0.0


class StressFigures(Struct, kw_only=True):
    points: int = 0
    planned_runs: int = 0
    runs: int = 0
    failed_runs: int = 0
    failed_points: int = 0
    arrive_orders: int = 0
    """The distinct orders in which arrives were applied, summed over the points."""
    stopped: str = ""
    """Why fewer runs were made than planned."""


class Report(Struct, kw_only=True):
    format: int = REPORT_FORMAT
    verdict: Verdict
    unproved: list[Reason] = []
    seed: int | None = None
    config: dict[str, Any] = {}
    """The config as it ran, with absolute paths: enough to run it again."""
    findings: list[Finding] = []
    """Errors first, root causes leading."""
    notes: list[str] = []
    """About the run as a whole: injected faults, rules that matched nothing, faults that may lie beyond."""
    stats: Stats = field(default_factory=Stats)
    stress: StressFigures | None = None
    workdir: str = ""
    """Where a `program` ran, since it may open files by relative paths."""

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.ERROR]
