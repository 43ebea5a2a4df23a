"""Numba's cache, keyed by every source that a compiled function may use.

Numba stamps a function with its own file alone, and would miss an edit to a helper in another.
"""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching

_PACKAGE = Path(__file__).parents[2]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At every depth. Unlike `ast.walk` it skips the expressions, which are most of a file."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def _imported(source: Path) -> Iterator[Path]:
    """The files of this package that `source` imports."""
    for node in _statements(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            places = [_PACKAGE.parent.joinpath(*alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = source.parents[node.level - 1] if node.level else _PACKAGE.parent
            module = start.joinpath(*(node.module or "").split("."))
            places = [module, *(module / alias.name for alias in node.names)]
        else:
            continue
        for place in places:
            for file in (place.with_suffix(".py"), place / "__init__.py"):
                if file.is_relative_to(_PACKAGE) and file.is_file():
                    yield file


@cache
def _read(source: Path) -> tuple[bytes, set[Path]]:
    return hashlib.sha256(source.read_bytes()).digest(), set(_imported(source))


def sources_digest(source: Path) -> str:
    """A digest of a file, of all that it imports from this package, and of the compiler."""
    used = {source}
    while new := {file for known in used for file in _read(known)[1]} - used:
        used |= new
    versions = f"{numba.__version__} {np.__version__}".encode()
    contents = b"".join(_read(file)[0] for file in sorted(used))
    return hashlib.sha256(versions + contents).hexdigest()[:12]


class _Naming(caching.CompileResultCacheImpl):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._digest = sources_digest(Path(function.__code__.co_filename))
        super().__init__(function)

    def get_filename_base(self, name: str, abiflags: str) -> str:
        return super().get_filename_base(f"{name}-{self._digest}", abiflags)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Naming


@cache
def _announce_no_cache() -> None:
    print(
        "Note: no folder can be written to keep the kernels in, so every run compiles them. "
        "Set NUMBA_CACHE_DIR to a folder of your own.",
        file=sys.stderr,
    )


def cached(dispatcher: Any) -> Any:
    """What `numba.njit(cache=True)` gives, except that a read-only install runs too."""
    if not numba.config.DISABLE_JIT:
        try:
            dispatcher._cache = _Cache(dispatcher.py_func)
        except RuntimeError:  # Numba found no writable folder
            _announce_no_cache()
    return dispatcher
