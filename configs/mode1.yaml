# Mode 1: a barrier between the two AIVs of each group.
chip: a2
tensors:
  x: {dtype: float32, shape: [4, 256], init: 1}
  w: {dtype: float32, shape: [4, 256]}
  y: {dtype: float32, shape: [4, 256]}
streams:
  main:
    - kernel: kernels/modes.py:pair
      type: mix(1,2)
      blocks: 2
      args: [x, w, y]
expect: {y: 6}
