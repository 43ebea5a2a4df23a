"""Datasets as NetCDF files, written with checksums and checked for damage when read."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.analysis.slabs import is_large, slab_shape, slabs
from simstudy.core.arrays import Array
from simstudy.core.errors import InputError, RunError, cause
from simstudy.store.dataset import FORMAT_VERSION
from simstudy.store.files import Files

if TYPE_CHECKING:
    import xarray as xr

_LONGEST_CHUNK = 2**20


class _DeferredErrorFile(io.FileIO):
    """A file that hides a failed write from HDF5, and keeps it in `failure` for the caller.

    HDF5 can crash the process if a write fails, or if it reads back other bytes than it wrote.
    So whatever is written after a failure is held in memory, and is read from there.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self.failure: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def write(self, data: Any) -> int:
        start, rest = self.tell(), memoryview(data)
        try:
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        if self.failure:
            self._unwritten.append((start, bytes(data)))
            self.seek(start + len(data))
        return len(data)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        count = super().readinto(view) or 0
        view[count:] = bytes(len(view) - count)  # h5py would leave stale memory there
        for offset, data in self._unwritten:
            low, high = max(start, offset), min(start + len(view), offset + len(data))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        self.seek(start + len(view))
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return size or 0


def _chunks(shape: tuple[int, ...]) -> tuple[int, ...]:
    """HDF5 checks a chunk whenever it reads from it, so a chunk is what is read at once."""
    *series, replicates = slab_shape(shape)
    return (*series, min(replicates, _LONGEST_CHUNK))


def _encoding(variable: "xr.Variable") -> dict[str, Any]:
    # NaN needs no fill value, and for one xarray would copy every variable.
    encoding: dict[str, Any] = {"_FillValue": None} if variable.dtype.kind == "f" else {}
    if variable.dtype.kind in "fiub" and variable.ndim and variable.size:
        encoding |= {"fletcher32": True, "chunksizes": _chunks(variable.shape)}
    return encoding


def _append_in_slabs(file: _DeferredErrorFile, variables: dict[str, "xr.Variable"]) -> None:
    import h5netcdf
    import h5py

    shape, targets = variables["status"].shape, {}
    with h5netcdf.File(file, "a") as netcdf:
        for name, variable in variables.items():
            text = variable.dtype.kind in "OU"
            dtype = h5py.string_dtype() if text else variable.dtype
            targets[name] = netcdf.create_variable(
                name, variable.dims, dtype, chunks=_chunks(shape), fletcher32=not text
            )
            targets[name].attrs.update(variable.attrs)
        for slab in slabs(shape):
            if file.failure:
                return
            for name, variable in variables.items():
                targets[name][slab] = variable[slab].values.astype(
                    object if variable.dtype.kind == "U" else variable.dtype, copy=False
                )


def write_dataset(path: Path, dataset: "xr.Dataset") -> None:
    """The replicates of a large study are written a slab at a time."""
    large = {
        str(name): array.variable
        for name, array in dataset.data_vars.items()
        if "key" in dataset and "replicate" in array.dims and is_large(array.size)
    }
    rest = dataset.drop_vars(large)
    encoding = {name: _encoding(variable) for name, variable in rest.variables.items()}
    with (
        Files(path.parent).replacing(path.name) as temporary,
        _DeferredErrorFile(temporary) as file,
    ):
        rest.to_netcdf(file, engine="h5netcdf", encoding=encoding)
        if large and not file.failure:
            _append_in_slabs(file, large)
        if file.failure:
            raise file.failure


def check_version(version: Any, path: Path) -> None:
    if version is None:
        raise InputError(f"{path} is not a result of simstudy. Choose another folder.")
    if int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this simstudy reads up to "
            f"{FORMAT_VERSION}. Install a newer simstudy."
        )


def _damaged(path: Path, symptom: str) -> InputError:
    return InputError(
        f"Cannot read {path}: it is damaged ({symptom}). Restore it, or run its command again "
        "with overwrite=true."
    )


@contextmanager
def _reading(path: Path, part: str) -> Iterator[None]:
    try:
        yield
    except (InputError, RunError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Close any program that has it open, or get "
            "the right to read it."
        ) from error
    except Exception as error:
        raise _damaged(path, f"in {part}: {cause(error)}") from error


def _file_state(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import h5py

    with path.open("rb") as source, h5py.File(source, "r", rdcc_nbytes=0) as file:
        yield file


def _lazy_variables(path: Path) -> dict[str, Any]:
    """The replicates of a large study, as arrays that read the file when they are indexed.

    It is opened for each read, because Windows cannot replace a file that is open.
    """
    from simstudy.store.lazy import lazy_array

    path, state = path.absolute(), _file_state(path)

    def fetch(name: str, index: tuple[Any, ...]) -> Array:
        if not path.exists() or _file_state(path) != state:
            raise RunError(f"{path} was replaced while it was in use. Run the same command again.")
        with _reading(path, name), _opened(path) as file:
            stored = file[name]
            source = stored.asstr() if stored.dtype.kind == "O" else stored
            return np.asarray(source[index], stored.dtype)

    with _opened(path) as file:
        if "key" not in file or not is_large((status := file["status"]).size):
            return {}
        return {
            name: lazy_array(stored.shape, stored.dtype.str, partial(fetch, name), lists=True)
            for name, stored in file.items()
            if stored.shape == status.shape
        }


def read_dataset(path: Path, *, as_written: bool = True, lazy: bool = False) -> "xr.Dataset":
    """If `lazy`, the replicates of a large study stay on disk, and are read when indexed.

    Unless `as_written`, numbers that were changed are no error, so long as they can be read.
    """
    import xarray as xr

    with _reading(path, "its description"):
        # HDF5's own checksums cover the numbers; the ledger's covers the text too.
        if as_written and Files(path.parent).is_damaged(path.name):
            raise _damaged(path, "its checksum has changed since simstudy wrote it")
        large = _lazy_variables(path) if lazy else {}
        with xr.open_dataset(path, engine="h5netcdf", drop_variables=list(large)) as dataset:
            check_version(dataset.attrs.get("format_version"), path)
            for name, variable in dataset.variables.items():
                with _reading(path, str(name)):
                    variable.load()
        for name, values in large.items():
            dataset[name] = xr.Variable((*dataset["key"].dims, "replicate"), values)
            for slab in slabs(values.shape) if as_written else ():
                dataset.variables[name][slab].load()  # HDF5 checks what it reads
    return dataset
