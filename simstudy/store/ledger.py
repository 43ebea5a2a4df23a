"""The ledger: a folder's list of the files that simstudy wrote there, with their checksums.

It is only ever appended to, so neither a kill nor a second command can lose an entry. A line is
JSON: ``[name, bytes, digest]`` for a version of a file, and ``[name]`` for a file that need not
exist, because its writing has only begun or simstudy has removed it.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

LEDGER = ".simstudy-files"
_HEADING = b"# The files that simstudy wrote here, and so may replace: name, bytes, SHA-256."
_LEAVES_FOLDER = re.compile(r"(^|/)\.\.(/|$)|^/|^.:|[\\\0]")


class Checksum(NamedTuple):
    size: int
    digest: str

    @classmethod
    def of(cls, path: Path) -> Self:
        with path.open("rb") as file:
            return cls(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())


@dataclass(frozen=True)
class Ledger:
    path: Path

    def is_foreign(self) -> bool:
        """Whether something other than a ledger has its name."""
        if self.path.is_symlink() or not self.path.is_file():
            return os.path.lexists(self.path)
        with self.path.open("rb") as file:
            return not _HEADING.startswith(file.readline(200).rstrip(b"\r\n"))

    def read(self) -> dict[str, list[Checksum | None]]:
        """Each name's entries, oldest first. None stands for a line without a checksum."""
        entries: dict[str, list[Checksum | None]] = {}
        with suppress(OSError):
            for line in self.path.read_bytes().splitlines()[1:]:
                with suppress(ValueError, TypeError):  # a full disk can cut a line short
                    name, *fields = json.loads(line)
                    entry = Checksum(*fields) if fields else None
                    if not _LEAVES_FOLDER.search(name):
                        entries.setdefault(name, []).append(entry)
        return entries

    def append(self, name: str, checksum: Checksum | None = None, *, durable: bool = False) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        line = json.dumps([name, *(checksum or ())]).encode()
        with self.path.open("ab") as file:
            file.write((b"" if file.tell() else _HEADING) + b"\n" + line)
            if durable:
                file.flush()
                os.fsync(file.fileno())
