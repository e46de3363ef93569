# The kernel of an Ascend C file, launched from here instead of from its main(). It needs g++.
chip: 950
tensors:
  x: {dtype: float32, shape: [4, 64], init: 1.5}
  board: {dtype: float32, shape: [4, 64]}
  y: {dtype: float32, shape: [4, 64]}
streams:
  main:
    - kernel: kernels/ring_sum.asc:ring_sum
      blocks: 4
      args: {x: x, shared: board, y: y}
expect: {y: 3}
