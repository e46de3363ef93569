"""Register-level vector code on architecture 3510. The C++ API and the C API both forward to it."""
