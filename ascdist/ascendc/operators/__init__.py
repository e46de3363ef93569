"""Kernels of operator projects, which the vendor builds and launches through code that it generates."""
