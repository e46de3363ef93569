# Mode 2: each AIC hands its product to both of its AIVs.
chip: a2
tensors:
  a: {dtype: float16, shape: [16, 16], init: 1}
  w: {dtype: float32, shape: [2, 256]}
  y: {dtype: float32, shape: [4, 256]}
streams:
  main:
    - kernel: kernels/modes.py:cube_to_both
      type: mix(1,2)
      blocks: 2
      args: [a, w, y]
expect: {y: 8}
