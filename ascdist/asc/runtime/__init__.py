"""The host side of pyasc: `jit`, launching and the choice of platform."""
