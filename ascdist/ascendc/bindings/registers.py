"""Register-level vector code, imported only when a kernel uses it."""

from ascdist.asc.vector.reg import enums, function, masks, memory, operations

__all__ = ["enums", "function", "masks", "memory", "operations"]
