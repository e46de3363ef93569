"""The `ascdist` command."""
