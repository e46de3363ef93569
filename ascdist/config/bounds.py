"""Fixed limits on what a config may ask for. Each lies well above real use; docs/config.md lists them."""

CONFIG_BYTES = 1 << 20
NESTING = 32
VALUES = 200_000
"""Keys and values, with every YAML alias and parameter expanded."""
TEXT_CHARACTERS = 65_536
TENSORS = 1_000
TENSOR_DIMENSIONS = 16
TENSOR_BYTES = 4 << 30
"""All of a config's tensors together."""
LAUNCHES = 10_000
SWEEP_POINTS = 10_000
DELAY_MS = 600_000
SECONDS = 7 * 24 * 3600
INTEGER = 2**63 - 1
"""What a message between processes can hold."""

TOO_DEEP = f"values are nested more than {NESTING} deep, or one contains itself"
TOO_MANY_VALUES = f"the config has more than {VALUES:,} values once its aliases and parameters are expanded"
