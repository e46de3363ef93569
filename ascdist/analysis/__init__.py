"""Pure functions from what the cores issued to findings about every schedule. docs/verdicts.md has the method."""
