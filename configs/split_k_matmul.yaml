# A split-K matmul with LeakyReLU. The AIVs cast (mode 2 to the AIC), the AICs add their products
# and meet (mode 0), and the AIVs activate the sum (mode 2 back).
chip: a2
tensors:
  a: {dtype: int8, shape: [16, 256], init: 1}
  b: {dtype: int8, shape: [256, 16], init: -2}
  halves: {dtype: float16, shape: [16, 512]}
  total: {dtype: float32, shape: [16, 16]}
  y: {dtype: float32, shape: [16, 16]}
streams:
  main:
    - kernel: kernels/split_k.py:matmul_leaky_relu
      type: mix(1,2)
      blocks: 8
      args: {a: a, b: b, halves: halves, total: total, y: y, alpha: 0.125}
expect: {y: -64}
