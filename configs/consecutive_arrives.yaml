# Two arrives from one pipe. The first is held on its way, so `--events` shows flag 1 landing before flag 0.
chip: 950
tensors:
  x: {dtype: float32, shape: [256], init: 1}
  w: {dtype: float32, shape: [2, 256]}
streams:
  main:
    - kernel: kernels/arrives.py:two_arrives
      type: mix(1,2)
      blocks: 1
      args: [x, w]
expect: {w: 2}
delays:
  - {core: aiv0.0, at: arrive, flag: 0, until: idle}
