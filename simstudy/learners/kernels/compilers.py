"""Numba's compiler, without the work that kernels do not need."""

import gc
import sys
from functools import cache
from typing import Any

from numba.core import codegen, compiler


@cache
def _announce() -> None:
    print("Compiling the kernels; later runs reuse them.", file=sys.stderr, flush=True)


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    """Says that it compiles, and pauses the garbage collector, which would take a sixth longer."""

    def compile_extra(self, func: Any) -> Any:
        _announce()
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if collecting:
                gc.enable()


class _Unassembled(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that waits to be linked. It has no addresses, so none is looked up or set."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass


class HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    """Leaves optimising and assembling to the kernels, where Numba would do both at every level."""

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Unassembled(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)
