# Fails with a deadlock: two launches each take half of the four AIVs, and wait at a barrier for the rest.
chip: a2
ai_cores: 2
tensors:
  x: {dtype: float32, shape: [4, 256], init: 1}
  w0: {dtype: float32, shape: [4, 256]}
  y0: {dtype: float32, shape: [4, 256]}
  w1: {dtype: float32, shape: [4, 256]}
  y1: {dtype: float32, shape: [4, 256]}
streams:
  first:
    - {kernel: "kernels/modes.py:all_cores", type: "mix(0,1)", blocks: 4, batchmode: false, args: [x, w0, y0]}
  second:
    - {kernel: "kernels/modes.py:all_cores", type: "mix(0,1)", blocks: 4, batchmode: false, args: [x, w1, y1]}
expect: {y0: 6, y1: 6}
