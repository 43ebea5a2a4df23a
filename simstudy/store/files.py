"""Writing and deleting in an output folder, without ever touching a file of the user's.

A file is simstudy's while the ledger holds its checksum, so an edit makes it the user's. Results
also prove themselves by their content, since a copy of a folder can lose the hidden ledger.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from simstudy.core.errors import InputError
from simstudy.store.atomic import TEMPORARY, atomic, rename, write_errors
from simstudy.store.ledger import LEDGER, Checksum, Ledger

RESULTS, SAMPLES, MANIFEST = "results.nc", "samples.nc", "unfinished.json"
CHECKPOINT = re.compile(r"checkpoints/\d+-[0-9a-f]{32}\.npz")
_REQUIRED_ATTRIBUTES = {
    RESULTS: {"format_version", "config", "provenance"},
    SAMPLES: {"format_version", "figures"},
}
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. Unlike pathlib, this leaves a name such as `~draft` alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def figure_files(*stems: str) -> list[str]:
    return [f"{stem}.{suffix}" for stem in stems for suffix in ("pdf", "svg", "png")]


def in_the_way(*paths: Path) -> InputError:
    one = len(paths) == 1
    named = ", ".join(map(str, paths[:4])) + (", ..." if len(paths) > 4 else "")
    return InputError(
        f"{named} {'is' if one else 'are'} in the way. Even with overwrite=true, simstudy replaces "
        f"only the files that the folder's {LEDGER} lists as its own, and none that was edited. "
        f"Move {'it' if one else 'them'} away, or choose another out."
    )


def _first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def _attribute_names(path: Path) -> set[str] | None:
    """None unless the file can be opened as HDF5."""
    import h5py

    with suppress(Exception), path.open("rb") as source, h5py.File(source, "r") as file:
        return set(file.attrs)
    return None


@dataclass(frozen=True)
class Files:
    """The files under `path`, each named by its path from there, as in "figures/bias.png"."""

    path: Path

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.path / LEDGER)

    def written(self) -> list[str]:
        """Every name that simstudy has written here."""
        return list(self.ledger.read())

    def changes(self) -> dict[str, Literal["changed", "missing"]]:
        """The files that are no longer as simstudy left them. Empty without a ledger."""
        found: dict[str, Literal["changed", "missing"]] = {}
        for name, (*_, latest) in self.ledger.read().items():
            if latest is None or name == MANIFEST:
                continue
            if not (path := self.path / name).is_file():
                found[name] = "missing"
            elif Checksum.of(path) != latest:
                found[name] = "changed"
        return found

    def _checksums(self, name: str) -> list[Checksum]:
        """Of every version, since a kill can come between a file's entry and its renaming."""
        return [entry for entry in self.ledger.read().get(name, []) if entry]

    def is_damaged(self, name: str) -> bool:
        """Whether a NetCDF file of simstudy's has changed in place, or has been cut short.

        A file that a program saved anew has another size and still opens. It is the user's.
        """
        path, checksums = self.path / name, self._checksums(name)
        if name not in _REQUIRED_ATTRIBUTES or not checksums or not path.is_file():
            return False
        if (actual := Checksum.of(path)) in checksums:
            return False
        if any(actual.size == checksum.size for checksum in checksums):
            return True
        return _HDF5_SIGNATURE.startswith(_first_bytes(path, 8)) and _attribute_names(path) is None

    def owns(self, name: str) -> bool:
        """Whether the file is there, and is simstudy's to replace or delete."""
        path = self.path / name
        with suppress(OSError):
            if path.is_symlink() or not path.is_file():
                return False
            if name == MANIFEST and re.match(
                rb'\{"format_version": \d+, "levels"', _first_bytes(path, 50)
            ):
                return True
            if checksums := self._checksums(name):
                actual = Checksum.of(path)  # a power cut can leave a file empty
                return actual in checksums or not actual.size or self.is_damaged(name)
            if name in _REQUIRED_ATTRIBUTES:
                return _REQUIRED_ATTRIBUTES[name] <= (_attribute_names(path) or set())
        return False

    def _obstacle(self, name: str) -> Path | None:
        path = self.path / name
        for folder in (self.path / parent for parent in Path(name).parents[:-1]):
            if os.path.lexists(folder) and not folder.is_dir():
                return folder
        return path if os.path.lexists(path) and not self.owns(name) else None

    def check(self, names: Iterable[str]) -> None:
        """Refuse if a file of the user's has one of these names. Changes nothing."""
        if self.ledger.is_foreign():
            raise in_the_way(self.ledger.path)
        if obstacles := dict.fromkeys(filter(None, map(self._obstacle, names))):
            raise in_the_way(*obstacles)

    def reserve(self, names: Iterable[str]) -> None:
        """Before a command's work: make sure that it can write these files, and tidy up."""
        self.check(names := list(names))
        for path in filter(Path.exists, (self.path / name for name in names)):
            with write_errors(path):
                rename(path, path)  # changes nothing, and fails on Windows if the file is open
        self.clear_temporaries(names)

    def clear_temporaries(self, names: Iterable[str] | None = None) -> None:
        """Delete what a kill left of these files; by default, of any that simstudy has begun."""
        targets = set(self.written() if names is None else names)
        for pattern in (".*.tmp", "figures/.*.tmp", "tables/.*.tmp", "checkpoints/.*.tmp"):
            for path in self.path.glob(pattern):
                if match := TEMPORARY.fullmatch(path.name):
                    name = path.with_name(match["target"]).relative_to(self.path).as_posix()
                    if name in targets or (names is None and CHECKPOINT.fullmatch(name)):
                        with suppress(OSError):
                            path.unlink()

    @contextmanager
    def replacing(self, name: str, *, durable: bool = True) -> Iterator[Path]:
        """A temporary path that becomes the file `name` once it has been written whole."""
        self.check([])
        with atomic(self.path / name, durable=durable) as temporary:
            if not (entries := self.ledger.read().get(name, [])):
                self.ledger.append(name)
            yield temporary
            self.check([name])  # the user may have put a file there while we worked
            if [checksum := Checksum.of(temporary)] != entries[-1:]:
                self.ledger.append(name, checksum, durable=durable)

    def write(self, name: str, text: str, *, durable: bool = True) -> None:
        """In UTF-8, and with the same line ends on every system."""
        with self.replacing(name, durable=durable) as temporary:
            temporary.write_bytes(text.encode())

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of these files that are simstudy's, and expect none of them any more."""
        entries = self.ledger.read()
        for name in names:
            with write_errors(self.path / name):
                if self.owns(name):
                    (self.path / name).unlink(missing_ok=True)
                if name in entries and entries[name][-1]:
                    self.ledger.append(name)
