"""Times ascdist beside its peers and at two sizes. Run `scripts/benchmark`."""
