"""pyasc's host libraries."""

from ascdist.asc.unmodelled import NotModelled

host = NotModelled("asc.lib.host")
