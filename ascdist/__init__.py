"""Run Ascend NPU kernels with no NPU, and get one verdict for every schedule."""
