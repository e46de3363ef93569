# Fails with a deadlock: the AIC signals only one of its two AIVs.
chip: 950
tensors:
  a: {dtype: float16, shape: [16, 16], init: 1}
  w: {dtype: float32, shape: [256]}
  y: {dtype: float32, shape: [2, 256]}
streams:
  main:
    - kernel: kernels/first_hang.py:square_then_halve
      type: mix(1,2)
      blocks: 1
      args: [a, w, y]
expect: {y: 8}
