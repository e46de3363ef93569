# Sixteen AIVs add into one tile with atomics, then meet in mode 0.
chip: a2
tensors:
  x: {dtype: float32, shape: [256], init: 1}
  total: {dtype: float32, shape: [256]}
  y: {dtype: float32, shape: [256]}
streams:
  main:
    - kernel: kernels/reduce.py:weighted_sum
      type: mix(0,1)
      blocks: 16
      args: {x: x, total: total, y: y, mode: 0}
expect: {y: 136}
