"""The vector API."""

from ascdist.asc.vector import (
    arithmetic,
    conversions,
    params,
    rearranging,
    reductions,
    scalars,
    selection,
    sorting,
    unit,
)
from ascdist.asc.vector.arithmetic import *  # noqa: F403
from ascdist.asc.vector.conversions import *  # noqa: F403
from ascdist.asc.vector.params import *  # noqa: F403
from ascdist.asc.vector.rearranging import *  # noqa: F403
from ascdist.asc.vector.reductions import *  # noqa: F403
from ascdist.asc.vector.scalars import *  # noqa: F403
from ascdist.asc.vector.selection import *  # noqa: F403
from ascdist.asc.vector.sorting import *  # noqa: F403
from ascdist.asc.vector.unit import *  # noqa: F403

__all__ = []
__all__ += arithmetic.__all__
__all__ += conversions.__all__
__all__ += params.__all__
__all__ += rearranging.__all__
__all__ += reductions.__all__
__all__ += scalars.__all__
__all__ += selection.__all__
__all__ += sorting.__all__
__all__ += unit.__all__
