# Mode 0: a barrier among all the AIVs of a launch.
chip: a2
tensors:
  x: {dtype: float32, shape: [8, 256], init: 1}
  w: {dtype: float32, shape: [8, 256]}
  y: {dtype: float32, shape: [8, 256]}
streams:
  main:
    - kernel: kernels/modes.py:all_cores
      type: mix(0,1)
      blocks: 8
      args: [x, w, y]
expect: {y: 6}
