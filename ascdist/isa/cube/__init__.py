"""The cube's instructions: loads into L0A and L0B, Mmad, and Fixpipe.

A fractal is 512 bytes: 16 rows of one 32-byte block each. L0C's fractals are 16 x 16 and so twice that size.
"""

ROWS = 16
FRACTAL = 512
L0C_ROW = 64
L0C_FRACTAL = ROWS * L0C_ROW
