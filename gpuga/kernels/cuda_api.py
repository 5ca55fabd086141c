"""The one place that imports numba-cuda."""

from typing import Any

import numpy as np
from llvmlite import ir

# numba-cuda registers an overload of this alias as it loads, and NumPy 2.5 removed the alias.
vars(np).setdefault("row_stack", lambda arrays: np.vstack(arrays))

from numba import cuda  # noqa: E402
from numba.cuda import cgutils, extending, libdevice, types  # noqa: E402
from numba.cuda.core import imputils  # noqa: E402
from numba.cuda.cudadrv import nvrtc, nvvm  # noqa: E402

__all__ = ["cgutils", "cuda", "extending", "imputils", "libdevice", "nvrtc", "nvvm", "types"]

INT = ir.IntType(32)
device = cuda.jit(device=True, forceinline=True)


def instruction(builder: Any, template: str, result: Any, arguments: Any) -> Any:
    """Emit one instruction that Numba has no function for, on int32 registers."""
    constraints = ["=r"] * len(getattr(result, "elements", [result])) + ["r"] * len(arguments)
    signature = ir.FunctionType(result, [INT] * len(arguments))
    return builder.asm(signature, template, ",".join(constraints), arguments, side_effect=True)


def address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Point into an intrinsic's first argument at its second, with no test for a negative index."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]], inbounds=True)
