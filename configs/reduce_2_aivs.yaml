# The two AIVs of one group add into one tile with atomics, then meet in mode 1.
chip: a2
tensors:
  x: {dtype: float32, shape: [256], init: 1}
  total: {dtype: float32, shape: [256]}
  y: {dtype: float32, shape: [256]}
streams:
  main:
    - kernel: kernels/reduce.py:weighted_sum
      type: mix(1,2)
      blocks: 1
      args: {x: x, total: total, y: y, mode: 1}
expect: {y: 3}
