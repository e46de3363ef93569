"""One file an output format. Each reads only the data: the report, and for pictures the timeline."""
