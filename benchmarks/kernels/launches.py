"""A pyasc script that launches and synchronises as often as its argument says."""

import sys

import asc
import numpy as np
from features import own_tile

kernel = asc.jit(own_tile)
x, y = np.zeros((2, 128), np.float32)
for _ in range(int(sys.argv[1])):
    kernel[1](x, y, 1)
