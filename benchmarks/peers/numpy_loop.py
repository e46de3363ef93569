"""Floor: the copies and the add of `vector_pipeline` in a plain NumPy loop.

Usage: numpy_loop.py TILES. The last line printed is tiles/s.
"""

import sys
import time

import numpy as np

TILE = 128


def main():
    tiles = int(sys.argv[1])
    x, y, z = np.ones((3, tiles * TILE), np.float32)
    buffers = [tuple(slot) for slot in np.zeros((2, 3, TILE), np.float32)]
    start = time.perf_counter()
    for tile in range(tiles):
        a, b, total = buffers[tile % 2]
        span = slice(tile * TILE, (tile + 1) * TILE)
        a[:] = x[span]
        b[:] = y[span]
        np.add(a, b, out=total)
        z[span] = total
    print(f"{tiles / (time.perf_counter() - start):.0f}")


if __name__ == "__main__":
    main()
