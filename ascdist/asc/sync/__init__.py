"""Synchronisation. Each rule is written once here, for pyasc, the C++ API and the C API."""
