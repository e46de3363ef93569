"""What the Matmul tests share. Small whole numbers keep every product exact."""

import numpy as np

from ascdist import asc
from ascdist.asc.adv.registration import Registration
from ascdist.asc.lifetime import at_kernel_end
from ascdist.asc.runtime.matmul_source import KernelReturns
from ascdist.machine.core import current_core
from tests.support import run_kernel

GM, UB = asc.TPosition.GM, asc.TPosition.VECIN
Format = asc.adv.CubeFormat
M, N, K = 32, 48, 32
WAYS = {"a2": ("a2", False), "950": ("950", False), "ssbuf": ("950", True)}


def numbers(*shape, dtype=np.float16, seed=0):
    return np.random.default_rng([seed, *shape]).integers(-4, 5, shape).astype(dtype)


def product(a, b):
    return a.astype(np.float32) @ b.astype(np.float32)


def tiling(m=M, n=N, k=K, **fields):
    shape = {"m": m, "n": n, "k_a": k, "k_b": k, "single_core_m": m, "single_core_n": n, "single_core_k": k}
    tiles = {"base_m": 16, "base_n": 16, "base_k": 16, "step_m": 1, "step_n": 1, "is_bias": 1}
    return asc.adv.TCubeTiling(**shape | tiles | fields)


def kind(dtype=asc.float16, position=GM, format=Format.ND, **more):
    return asc.adv.MatmulType(position, format, dtype, **more)


def matmul(a=None, b=None, c=None, shape=None, ssbuf=False, policy=0, **options):
    """A registered object. The kernel type says whether it is cube-only."""
    core = current_core()
    pipe = asc.TPipe()
    made = asc.adv.Matmul(
        a or kind(),
        b or kind(),
        c or kind(asc.float32),
        matmul_config=asc.adv.MatmulConfig(**options),
        matmul_policy=policy,
        cube_only=core.launch.kernel_type == "cube",
    )
    if not ssbuf:
        asc.adv.register_matmul(pipe, None, made, shape or tiling())
        return made
    registration = Registration([(made, shape or tiling())], by_ssbuf=True)  # Only C++ has a spelling for this.
    at_kernel_end(core, registration.close)
    if registration.returns:
        raise KernelReturns
    return made


def whole(address, dtype=None):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address.reinterpret_cast(dtype) if dtype else address)
    return tensor


def local(dtype, count, address=0):
    return asc.LocalTensor(dtype, UB, address, count)


def feed(mm, a, b):
    mm.set_tensor_a(whole(a))
    mm.set_tensor_b(whole(b))


def is_first_aiv():
    return asc.get_sub_block_idx() == 0


def run(kernel, chip="a2", type="mix(1,2)", **arguments):
    """With `a`, `b` and `c` of the usual shape unless they are given."""
    usual = {"a": numbers(M, K), "b": numbers(K, N), "c": np.zeros((M, N), np.float32)}
    return run_kernel(kernel, chip, type, **usual | arguments)


EXPECTED = product(numbers(M, K), numbers(K, N))
