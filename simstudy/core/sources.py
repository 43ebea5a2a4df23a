"""The source files of a user's code, and the digests by which a result identifies that code.

Nothing is imported here. Imports are read from the text, so that those inside functions count.
"""

import ast
import hashlib
import inspect
import json
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

LIBRARIES = {"simstudy", "numpy", "scipy", "sklearn", "pandas", *sys.stdlib_module_names}
"""Never a user's own code, wherever they are installed."""
_INSTALLED = {"site-packages", "dist-packages"}


def digest(plain: Any) -> str:
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def package_of(named: Any) -> str:
    """The top-level module of a function or class. A NumPy ufunc may name none."""
    return (getattr(named, "__module__", None) or "numpy").partition(".")[0]


def _roots(package: str) -> list[Path]:
    """The folders from which a top-level module or package was imported, if they are the user's."""
    module = vars(sys.modules.get(package, object))
    if package in LIBRARIES or package == "__main__":
        return []
    places = module.get("__path__") or filter(None, [module.get("__file__")])
    return [
        path.parent
        for path in (Path(place).absolute() for place in places)
        if _INSTALLED.isdisjoint(path.parts)
        and not path.is_relative_to(sysconfig.get_path("stdlib"))
    ]


def is_users(named: Any) -> bool:
    """Whether a function or class is neither Python's, nor ours, nor an installed package's."""
    package = package_of(named)
    is_fileless = package == "__main__" or not (package in sys.modules or package in LIBRARIES)
    return is_fileless or bool(_roots(package))


def _syntax(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # then nothing has imported it
        return ast.Module([], [])


def _imported(file: Path, name: str) -> Iterator[str]:
    """Every dotted path in its import statements; some are of modules."""
    package = name.split("/")[:-1]
    for node in ast.walk(_syntax(file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            base += [node.module] if node.module else []
            yield from (".".join([*base, alias.name]) for alias in node.names)


def modules(paths: Iterable[str]) -> dict[str, Path]:
    """The user's modules along these dotted paths, and those that they import in turn.

    Each is listed under the relative path by which an import finds it.
    """
    found: dict[str, Path] = {}
    waiting: list[tuple[str, list[Path]]] = [(path, []) for path in paths]
    while waiting:
        path, beside = waiting.pop()
        steps = re.split("[.:]", path)
        roots = _roots(steps[0]) if steps[0] in sys.modules else beside
        stems = ("/".join(steps[: depth + 1]) for depth in range(len(steps)))
        for name in (stem + ending for stem in stems for ending in ("/__init__.py", ".py")):
            root = next((root for root in roots if (root / name).is_file()), None)
            if root and name not in found:
                found[name] = root / name
                waiting += [(other, [root]) for other in _imported(root / name, name)]
    return found


def _compiled(code: CodeType) -> list[Any]:
    constants = [_compiled(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]


@lru_cache(maxsize=256)
def code_digest(named: Any) -> str:
    """Of the source files behind a user's function or class, without their comments and layout.

    A notebook or a script holds much else, such as the number of replicates, so there the digest
    is of the function's own compiled code, or of the methods of the class.
    """
    if files := modules([named.__module__]):
        return digest({name: ast.unparse(_syntax(file)) for name, file in files.items()})
    members = vars(named).values() if inspect.isclass(named) else [named]
    return digest([_compiled(one.__code__) for one in members if inspect.isfunction(one)])


def state_digest(thing: Any) -> str:
    """Of all that an object holds, such as a fitted model; empty if it cannot be pickled."""
    import joblib

    try:
        return str(joblib.hash(thing))[:16]
    except Exception:  # pickling runs the object's own code
        return ""
