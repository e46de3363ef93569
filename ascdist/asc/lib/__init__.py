"""pyasc's host libraries."""

from ascdist.asc.lib import host

__all__ = ["host"]
