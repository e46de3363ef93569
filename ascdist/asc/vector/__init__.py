"""The vector API."""

__all__: list[str] = []
