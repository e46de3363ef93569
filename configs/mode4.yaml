# Mode 4, on the 950 alone: each AIC signals its AIVs one by one.
chip: 950
tensors:
  a: {dtype: float16, shape: [16, 16], init: 1}
  w: {dtype: float32, shape: [2, 256]}
  y: {dtype: float32, shape: [4, 256]}
streams:
  main:
    - kernel: kernels/modes.py:cube_to_each
      type: mix(1,2)
      blocks: 2
      args: [a, w, y]
expect: {y: 8}
