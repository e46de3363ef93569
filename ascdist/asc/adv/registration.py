"""`REGIST_MATMUL_OBJ` and `register_matmul`, which give each object its way to the AIC."""

from collections.abc import Sequence
from typing import Any

from ascdist.asc.adv.client import Client, SharedClient, SsbufClient
from ascdist.asc.adv.declarations import unmodelled
from ascdist.asc.adv.direct import Driver, DualMasterAic, DualMasterAiv
from ascdist.asc.adv.engine import Declaration
from ascdist.asc.adv.matmul import Matmul
from ascdist.asc.adv.server import Service
from ascdist.asc.adv.tiling import TCubeTiling
from ascdist.asc.copy_rules import illegal
from ascdist.asc.lifetime import at_kernel_end
from ascdist.asc.runtime.matmul_source import KernelReturns
from ascdist.asc.tpipe import TPipe, get_tpipe_ptr
from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.pipes import Arch
from ascdist.machine.core import current_core

__all__ = ["register_matmul"]

MOST_OBJECTS = 4


class Registration:
    """What `REGIST_MATMUL_OBJ` does, until its scope ends in `close`."""

    def __init__(self, objects: Sequence[tuple[Matmul, TCubeTiling | None]], by_ssbuf: bool = False) -> None:
        core = current_core()
        self._service: Service | None = None
        self.returns = False
        """This core has no part in the rest of the function."""
        if all(matmul.cube_only for matmul, _ in objects):
            self.returns = not core.is_aic
            for matmul, tiling in objects:
                if tiling is not None:
                    matmul.init(tiling)
            return
        if not core.launch.kernel_type.takes_group:
            raise illegal(
                f"this `Matmul` is a request from an AIV to its AIC, but the kernel is `{core.launch.kernel_type}`",
                "Launch it as mix(1,2), or on an AIC alone define ASCENDC_CUBE_ONLY (`matmul_cube_only` in Python).",
            )
        if len(objects) > MOST_OBJECTS:
            raise illegal(f"{len(objects)} `Matmul` objects are registered, and at most {MOST_OBJECTS} can be (H32)")
        get_tpipe_ptr()
        by_ssbuf &= core.arch is Arch.A5 and core.launch.kernel_type is KernelType.MIX_1_2
        if any(matmul.declared.config.enable_mix_dual_master for matmul, _ in objects):
            _attach_dual_masters(objects, by_ssbuf)
            return
        shared = {2 * number for number, (matmul, _) in enumerate(objects) if _shares_both(matmul.declared)}
        if shared and by_ssbuf:
            raise unmodelled("both A and B shared over the SSBuffer")
        self._service = service = Service(core, len(objects), by_ssbuf, frozenset(shared))
        self.returns = core.is_aic
        for number, (matmul, tiling) in enumerate(objects):
            tiling = tiling and tiling.create_local()
            if core.is_aic:
                matmul.attach(Driver(core, matmul.declared))
            elif 2 * number in shared:
                matmul.attach(SharedClient(service, matmul.declared, tiling, 2 * number))
            else:
                matmul.attach((SsbufClient if by_ssbuf else Client)(service, matmul.declared, tiling))
        (service.serve if core.is_aic else service.open)()

    def close(self) -> None:
        if self._service:
            self._service.close()


def _shares_both(declared: Declaration) -> bool:
    return declared.a.ib_share and declared.b.ib_share


def _attach_dual_masters(objects: Sequence[tuple[Matmul, TCubeTiling | None]], by_ssbuf: bool) -> None:
    core = current_core()
    if by_ssbuf:
        raise unmodelled("`enableMixDualMaster` over the SSBuffer")
    for number, (matmul, tiling) in enumerate(objects):
        if not matmul.declared.config.enable_mix_dual_master:
            raise illegal("objects that are registered together must all have `enableMixDualMaster`, or none")
        matmul.attach((DualMasterAic if core.is_aic else DualMasterAiv)(core, matmul.declared, number))
        if tiling is not None:
            matmul.init(tiling)


def register_matmul(pipe: TPipe, workspace: Any, matmul: Matmul, tiling: TCubeTiling | None = None) -> None:
    """The kernel ends here on the AIC, which only serves; or with `matmul_cube_only`, on an AIV."""
    registration = Registration([(matmul, tiling)])
    at_kernel_end(current_core(), registration.close)
    if registration.returns:
        raise KernelReturns
