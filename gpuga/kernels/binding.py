"""Turn a kernel's plain source into a function for one target."""

import dis
import hashlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

Function = Callable[..., Any]


@cache
def source_digest() -> str:
    """Return a digest of every kernel's source."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def _globals_of(function: Function) -> set[str]:
    return {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"}


def bind(
    kernel: Function,
    primitives: Mapping[str, Any],
    compile_helper: Callable[[Function], Any],
    variant: str,
) -> Function:
    """Return a copy of `kernel` that calls `primitives` in place of the functions so named.

    The functions that it calls are copied likewise and passed through `compile_helper`. Numba
    keys its disk cache by a function's name and own file alone, so each copy is named after
    `variant` and a digest of every kernel source: an edit to any helper then recompiles it.
    """
    helpers: dict[Function, Any] = {}

    def copy(function: Function) -> Function:
        scope = dict(function.__globals__)
        for name in _globals_of(function):
            value = scope.get(name)
            if name in primitives:
                scope[name] = primitives[name]
            elif isinstance(value, FunctionType):
                if value not in helpers:
                    helpers[value] = compile_helper(copy(value))
                scope[name] = helpers[value]
        bound = FunctionType(function.__code__, scope, function.__name__)
        bound.__qualname__ = f"{function.__name__}_{variant}_{source_digest()}"
        return bound

    return copy(kernel)
