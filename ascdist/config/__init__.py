"""The config: one frozen schema that YAML, the command line and pytest all build."""
