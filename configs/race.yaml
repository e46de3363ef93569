# Fails with a race, although this run computes the right values: a buffer is reused too early.
chip: a2
tensors:
  x: {dtype: float32, shape: [4, 256], init: arange}
  y: {dtype: float32, shape: [4, 256]}
streams:
  main:
    - kernel: kernels/race.py:double
      type: vector
      blocks: 1
      args: {x: x, y: y, tiles: 4}
expect: {y: race_expected.npy} # 2 * x
