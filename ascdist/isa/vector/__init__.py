"""The vector unit's instructions."""
