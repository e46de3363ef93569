"""What the library does when a kernel returns. Every front end calls `end_kernel` then."""

from collections.abc import Callable

from ascdist.machine.callsites import CallSite
from ascdist.machine.core import Core


def _actions(_core: Core) -> list[tuple[CallSite, Callable[[], None]]]:
    return []


def at_kernel_end(core: Core, action: Callable[[], None]) -> None:
    """What the action issues is attributed to the line that is being issued now."""
    core.local(_actions).append((core.here(), action))


def end_kernel(core: Core) -> None:
    actions, site = core.local(_actions), core.site
    while actions:
        core.site, action = actions.pop()
        action()
    core.site = site
