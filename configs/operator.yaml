# The kernel of an operator project, with its tiling data given by name. It needs g++.
chip: a2
params: {rows: 8}
tensors:
  x: {dtype: float32, shape: [$rows, 64], init: 3}
  y: {dtype: float32, shape: [$rows, 64]}
streams:
  main:
    - kernel: column_norm/op_kernel/column_norm.cpp:column_norm
      blocks: 4
      batchmode: true
      args: {x: x, y: y}
      tiling_key: 0
      tiling: {rows: $rows, columns: 64, gain: 2.5}
      workspace: 1024
expect: {y: 2.5}
sweep: {params.rows: [1, 3, 4, 9]}
