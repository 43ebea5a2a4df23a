"""The folder `code` of a result: copies of the user's own study files and modules."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simstudy.core.describe import specs_in
from simstudy.core.imports import modules_as_last_resort
from simstudy.core.sources import modules
from simstudy.engine.plan import Plan
from simstudy.store.files import Files, user_path

_CODE = "code"


class Archive:
    """The files that a study was made from, by the names of their copies in `out`."""

    def __init__(self, plan: Plan, out: Path) -> None:
        self.files = Files(out)
        targets = (str(each.target) for each in specs_in(plan.describe()))
        self.originals = {
            f"{_CODE}/{name}": file
            for name, file in sorted({**plan.yaml_files, **modules(targets)}.items())
            if file.is_file() and file.resolve() != (out / "study.yaml").resolve()
        }

    @property
    def outdated(self) -> list[str]:
        """The copies that are missing or differ. A study may be run from the very copies."""
        return [
            name
            for name, file in self.originals.items()
            if not (copy := self.files.path / name).is_file()
            or copy.read_bytes() != file.read_bytes()
        ]

    def clear(self) -> None:
        """Remove the copies that an earlier study left, unless they are this study's too."""
        earlier = {name for name in self.files.written() if name.startswith(f"{_CODE}/")}
        current = self.originals.keys() - self.outdated
        self.files.remove(name for name in earlier - current if ".." not in name)

    def write(self) -> None:
        for name in self.outdated:
            with self.files.replacing(name) as temporary:
                shutil.copyfile(self.originals[name], temporary)
        listed = ", ".join(self.originals) or "none"
        print(f"Files copied, with any password that they hold: {listed}", file=sys.stderr)


@contextmanager
def archived_modules(result: str | os.PathLike[str]) -> Iterator[None]:
    """Meanwhile, a trusted name that leads nowhere else is looked up in the result's copies."""
    path = user_path(result).absolute()
    with modules_as_last_resort((path.parent if path.is_file() else path) / _CODE):
        yield
