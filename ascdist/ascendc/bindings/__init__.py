"""What headers call when C++ and the Python API differ by more than a line. A header names it `bindings.MODULE`."""
