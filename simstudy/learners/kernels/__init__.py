"""Compiled inner loops. Importing this package loads Numba, so learners wait until they fit.

Kernels release the GIL, and keep nothing between calls, so threads may run them side by side.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numba
import numpy as np

from simstudy.learners.kernels.compilers import HelperCompiler, KernelCompiler
from simstudy.learners.kernels.disk_cache import cached

P = ParamSpec("P")
T = TypeVar("T")


def _jit(*, allocates: bool, sums: bool = False, **options: Any) -> Any:
    """Infinities and NaN keep their meaning."""
    fastmath = {"contract", "reassoc"} if sums else {"contract"}
    return numba.njit(
        error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True, _nrt=allocates, **options
    )


def internal(
    *, allocates: bool, sums: bool = False, inline: bool = False
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """A helper that only compiled code can call. It cannot use Python's objects, even to print.

    Unless it `allocates`, it counts no references, so it must not return an array. If `sums`, they
    may be reordered, so that they run in vector registers.
    """
    options = {"forceinline": inline, "no_cpython_wrapper": True, "pipeline_class": HelperCompiler}
    return _jit(allocates=allocates, sums=sums, **options)


def compiled(function: Callable[P, T], *, allocates: bool = True) -> Callable[P, T]:
    """Machine code that Python can call, kept on disk."""
    return cached(_jit(allocates=allocates, nogil=True, pipeline_class=KernelCompiler)(function))


def _plain(a: Any) -> Any:
    odd = isinstance(a, np.ndarray) and not (a.flags.c_contiguous and a.flags.writeable)
    return a.copy() if odd else a


def kernel(function: Callable[P, T], *, allocates: bool = True) -> Callable[P, T]:
    """An entry point. Its arrays arrive contiguous and writable, so one compiled form serves."""
    dispatcher: Any = compiled(function, allocates=allocates)

    @wraps(function)
    def call(*arguments: P.args, **_: P.kwargs) -> T:
        return dispatcher(*map(_plain, arguments))

    return call


def in_place_kernel(function: Callable[P, None]) -> Callable[P, None]:
    """One that only fills its arguments. It counts no references, and so compiles sooner."""
    return kernel(function, allocates=False)
