"""Instructions: for each, its pipe, the bytes that it reads and writes, and its NumPy effect."""
