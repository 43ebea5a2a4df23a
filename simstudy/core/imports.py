"""The one place where a name in a configuration becomes code."""

import os
import pkgutil
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from simstudy.core.context import temporarily
from simstudy.core.errors import InputError, cause
from simstudy.core.failures import CODE_ERRORS

_TRUSTED = ContextVar("trusted", default=True)
_BUILT_IN = re.compile(
    r"simstudy\.((distributions|learners|metrics|protocols)\.[A-Z][A-Za-z0-9]*"
    r"|experiments(\.[a-z][a-z_]*){2})"  # the functions of named studies
)


class UntrustedError(InputError):
    """A stored result names code that is not part of this package."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"This result names the code {path!r}, which would have to be imported and run. "
            "If you trust it, add trust=true."
        )
        self.path = path


def trusting(trusted: bool) -> AbstractContextManager[None]:
    """Unless `trusted`, only this package's own parts can be located."""
    return temporarily(_TRUSTED, trusted)


@dataclass(frozen=True)
class _OwnFolders:
    """Where the user's modules may be, and PYTHONSAFEPATH as the user had it."""

    folders: list[str]
    safe_path: str | None

    def supply(self, module: str) -> bool:
        """Whether the module is here, and no installed one has its name."""
        here = PathFinder.find_spec(module, self.folders)
        if here is None or module == "__main__":
            return False
        found = find_spec(module)
        return found is None or found.origin == here.origin

    def open(self) -> None:
        # They come last, so that they shadow no library.
        sys.path.extend(folder for folder in self.folders if folder not in sys.path)
        self.restore_environment()

    def restore_environment(self) -> None:
        if self.safe_path is None:
            os.environ.pop("PYTHONSAFEPATH", None)
        else:
            os.environ["PYTHONSAFEPATH"] = self.safe_path


_OWN: ContextVar[_OwnFolders | None] = ContextVar("own_folders", default=None)


@contextmanager
def modules_on_demand(folders: Sequence[Path]) -> Iterator[None]:
    """`folders` join the import path only once a trusted name leads to a module in one of them.

    Libraries try optional imports, which a file in a stranger's result folder could answer. Until
    then, PYTHONSAFEPATH keeps the current folder off the path of new workers too.
    """
    own = _OwnFolders(list(map(str, folders)), os.environ.get("PYTHONSAFEPATH"))
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        with temporarily(_OWN, own):
            yield
    finally:
        own.restore_environment()


_LAST_RESORT: ContextVar[_OwnFolders | None] = ContextVar("last_resort", default=None)


@contextmanager
def modules_as_last_resort(folder: Path) -> Iterator[None]:
    """As `modules_on_demand`, for a module that is nowhere else, and only for this while.

    Its modules are then forgotten, since another result may have others of the same names.
    """
    own = _OwnFolders([str(folder)], os.environ.get("PYTHONSAFEPATH"))
    was_open = str(folder) in sys.path
    try:
        with temporarily(_LAST_RESORT, own):
            yield
    finally:
        if str(folder) in sys.path and not was_open:
            for name in [name for name in list(sys.modules) if _is_from(folder, name)]:
                del sys.modules[name]
            sys.path.remove(str(folder))


def _is_from(folder: Path, name: str) -> bool:
    module, top = getattr(sys.modules[name], "__dict__", {}), name.partition(".")[0]
    if not ((folder / top).is_dir() or (folder / f"{top}.py").is_file()):
        return False
    places = [module["__file__"]] if module.get("__file__") else module.get("__path__", [])
    return any(Path(place).is_relative_to(folder) for place in places)


def is_built_in(path: str) -> bool:
    return bool(_BUILT_IN.fullmatch(path))


def locate(path: Any) -> Any:
    """The object that a dotted path names; anything else is returned as it is."""
    if not isinstance(path, str):
        return path
    if not (_TRUSTED.get() or is_built_in(path)):
        raise UntrustedError(path)
    try:
        module = re.split("[.:]", path)[0]
        for own in (_OWN.get(), _LAST_RESORT.get()):
            if own and not is_built_in(path) and own.supply(module):
                own.open()
                break
        return pkgutil.resolve_name(path)
    except CODE_ERRORS as error:
        if path.startswith("__main__.") or "<" in path:
            raise InputError(
                f"{path!r} was defined in a notebook, a script or a function, and cannot be "
                "imported. Move it to a module, or call this from where it is defined."
            ) from error
        raise InputError(
            f"Cannot import {path!r} ({cause(error)}). Give module.name, with the module "
            "installed, in the current folder or in --config-dir."
        ) from error
