"""The output folder: results, checkpoints, and the lock that keeps two runs apart."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.analysis.slabs import is_large
from simstudy.core.arrays import Dataset
from simstudy.core.errors import InputError
from simstudy.store.atomic import write_errors
from simstudy.store.checkpoints import checkpoint_files, read_checkpoints, write_checkpoint
from simstudy.store.dataset import Layout, assemble, disassemble
from simstudy.store.files import MANIFEST as MANIFEST
from simstudy.store.files import RESULTS as RESULTS
from simstudy.store.files import SAMPLES, Files, in_the_way, user_path
from simstudy.store.netcdf import check_version, read_dataset, write_dataset
from simstudy.store.records import Checkpoint, DiskRecords, Records

REPORT_LIST = ".report.json"
ANY_CHECKPOINT = f"checkpoints/0-{32 * '0'}.npz"
"""Stands for the checkpoints, whose names are random, among the files that a run may write."""
_LEAST_BYTES = 25  # of a replicate: its status, estimate, truth and truth_se
_REPORT_FILE = re.compile(r"(figures|tables)/[^/\\]+|[^/\\]+")


@dataclass(frozen=True)
class Stored:
    """What a folder holds: `labels` give each series' protocol and metric, or its method, and
    `layout` is there if the run is unfinished."""

    attributes: dict[str, Any]
    records: Records
    labels: dict[str, tuple[str, ...]]
    layout: Layout | None = None


@dataclass(frozen=True)
class Folder(Files):
    @property
    def results(self) -> Path:
        return self.path / RESULTS

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def manifest(self) -> Path:
        return self.path / MANIFEST

    def require_room(self, replicates: int) -> None:
        """Refuse a result that cannot fit on the disk, even with the fewest variables."""
        needed, path = replicates * _LEAST_BYTES, self.path.absolute()
        existing = next(folder for folder in (path, *path.parents) if os.access(folder, os.F_OK))
        if is_large(replicates) and needed > (free := shutil.disk_usage(existing).free):
            raise InputError(
                f"The results need at least {needed / 1e9:,.1f} GB of disk, and {self.path} has "
                f"{free / 1e9:,.1f} GB free. Lower replicates, or choose another out."
            )

    @contextmanager
    def locked(self, names: Iterable[str] = ()) -> Iterator[None]:
        """Hold the folder for a run that may write the files `names`."""
        from filelock import FileLock, Timeout

        path = self.path / ".lock"
        if os.path.lexists(path) and (path.is_symlink() or path.stat().st_size):
            raise in_the_way(path)  # locking would empty it
        lock = FileLock(path, timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is writing to {self.path}. Wait for it, or choose another out."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Choose another out."
            ) from None
        try:
            self.reserve(names)
            self.clear_temporaries()
            yield
        finally:
            lock.release()

    def save(self, checkpoint: Checkpoint) -> Checkpoint:
        return write_checkpoint(self.checkpoints, checkpoint)

    def pieces(self) -> Iterator[Checkpoint]:
        return read_checkpoints(self.checkpoints)

    def _layout(self) -> Layout | None:
        if not self.manifest.exists():
            return None
        try:
            plain = json.loads(self.manifest.read_text(encoding="utf-8"))
            version = plain["format_version"]
        except (ValueError, KeyError, TypeError):
            return None
        try:
            check_version(version, self.manifest)
            return Layout.from_dict(plain)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.manifest} is damaged. Delete it, and run the study's command again."
            ) from None

    def read(self) -> Stored:
        attributes, records, layout = {}, DiskRecords(), self._layout()
        labels: dict[str, tuple[Any, ...]] = {}
        if self.results.exists():
            dataset = read_dataset(self.results, lazy=True)
            if "key" not in dataset:
                raise InputError(
                    f"{self.path} holds the result of another command. Choose another out, or add "
                    "overwrite=true."
                )
            records = disassemble(dataset)
            attributes = {key: json.loads(dataset.attrs[key]) for key in ("config", "provenance")}
            levels = [dataset[dim].values.tolist() for dim in dataset["key"].dims]
            factors = dataset["cell_status"].ndim
            for index, key in np.ndenumerate(dataset["key"].values):
                labels[str(key)] = tuple(map(getitem, levels, index))[factors:]
        if layout:
            levels, factors = list(layout.levels.values()), len(layout.cells[0].index)
            labels |= {s.key: tuple(map(getitem, levels, s.index))[factors:] for s in layout.slots}
        for piece in self.pieces():
            records.add(piece)
        labels = {key: label for key, label in labels.items() if records.length(key)}
        return Stored(layout.attributes if layout else attributes, records, labels, layout)

    def dataset(self, *, as_written: bool = True, lazy: bool = False) -> Dataset:
        """The result, or as much of it as an unfinished run has."""
        if self._layout():
            stored = self.read()
            assert stored.layout is not None
            return assemble(stored.layout, stored.records, finished=False, lazy=lazy)
        if not self.results.exists():
            raise InputError(f"{self.path} holds no results.nc. Give the out folder of a run.")
        return read_dataset(self.results, as_written=as_written, lazy=lazy)

    def begin(self, layout: Layout) -> None:
        self.write(MANIFEST, layout.to_json())

    def commit(self, dataset: Dataset) -> None:
        """Write the result, which makes the checkpoints redundant."""
        write_dataset(self.results, dataset)
        self.drop_checkpoints()

    def drop_checkpoints(self) -> None:
        if paths := checkpoint_files(self.checkpoints):
            for path in paths:
                with write_errors(path):
                    path.unlink()
            self.clear_temporaries()
            with suppress(OSError):  # it holds files of the user's
                self.checkpoints.rmdir()
        self.remove([MANIFEST])

    def report_folder(self) -> Path:
        """Where to write a new report: here, unless no ledger vouches for the one that is here."""
        reported = any((self.path / name).exists() for name in ("report.html", "claims.json"))
        if self.written() or not reported:
            return self.path
        if self.owns(SAMPLES):  # some figures are drawn from it
            with Files(self.path / "report").replacing(SAMPLES) as temporary:
                shutil.copyfile(self.path / SAMPLES, temporary)
        return self.path / "report"

    def report_files(self) -> list[str]:
        """The files that the last report wrote, in order."""
        if not self.owns(REPORT_LIST):
            return []
        names = json.loads((self.path / REPORT_LIST).read_bytes() or "[]")
        return [name for name in map(str, names) if _REPORT_FILE.fullmatch(name)]

    @contextmanager
    def reporting(self, names: list[str]) -> Iterator[list[str]]:
        """Replace the last report by one that may write `names`.

        The caller adds to the yielded list each file that it does write.
        """
        self.reserve([*names, REPORT_LIST])
        earlier = self.report_files()
        written: list[str] = []
        # Listed beforehand, the files of a report that is killed are still removed by the next.
        self.write(REPORT_LIST, json.dumps(list(dict.fromkeys(earlier + names))), durable=False)
        yield written
        self.remove(set(earlier) - set(written))
        self.write(REPORT_LIST, json.dumps(written), durable=False)

    def drop_report(self) -> None:
        self.remove([*self.report_files(), "report.html"])
        self.remove([REPORT_LIST])

    def clear(self) -> None:
        """Remove a run's results, and nothing else in the folder."""
        self.drop_checkpoints()
        self.drop_report()
        self.remove([SAMPLES, "claims.json", RESULTS])


def open_result(
    path: str | os.PathLike[str], *, as_written: bool = True, lazy: bool = True
) -> Dataset:
    """As `load`, but the replicates of a large study stay on disk until they are indexed."""
    if (path := user_path(path)).is_file():
        return read_dataset(path, as_written=as_written, lazy=lazy)
    return Folder(path).dataset(as_written=as_written, lazy=lazy)


def load(path: str | os.PathLike[str]) -> Dataset:
    """Read a stored result into memory.

    No code is run, and no file stays open.

    Parameters
    ----------
    path : str or path-like
        The ``out`` folder of a study, an evaluation or an advice, or its ``results.nc``.

    Returns
    -------
    xarray.Dataset
        The result. For an unfinished study it has the replicates computed so far, and its
        attribute ``partial`` is 1.

    Raises
    ------
    InputError
        If there is no result at `path`, or it is damaged, or a newer simstudy wrote it.
    """
    return open_result(path, lazy=False)
