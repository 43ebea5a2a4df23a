"""Checkpoints as files: one NumPy archive for each finished task."""

import io
import json
import uuid
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core.errors import RunError, cause
from simstudy.store.atomic import atomic
from simstudy.store.files import CHECKPOINT
from simstudy.store.records import Checkpoint, Columns


def checkpoint_files(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("*.npz"))
    return [path for path in paths if CHECKPOINT.fullmatch(f"checkpoints/{path.name}")]


def _read_series(path: Path, key: str) -> Columns:
    try:
        with np.load(path, allow_pickle=False) as file:
            names = [name for name in file.files if name.startswith(f"{key} ")]
            return {name.removeprefix(f"{key} "): file[name] for name in names}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise RunError(
            f"The checkpoint {path} changed while it was in use ({cause(error)}). Run the same "
            "command again."
        ) from error


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> Checkpoint:
    """Returns the checkpoint with the means to read it again."""
    arrays: dict[str, Any] = {
        f"{key} {name}": values
        for key, columns in checkpoint.series.items()
        for name, values in columns.items()
    }
    start, messages = checkpoint.start, list(checkpoint.messages)
    header = {"start": start, "messages": messages, "arrays": sorted(arrays)}
    path = folder / f"{start}-{uuid.uuid4().hex}.npz"
    archive = io.BytesIO()  # on a full disk, NumPy 2.0 would leave its zip file open
    np.savez(archive, header=np.array(json.dumps(header)), **arrays)
    # No fsync: the archive's checksums expose a checkpoint that a crash has cut short.
    with atomic(path, durable=False) as temporary:
        temporary.write_bytes(archive.getbuffer())
    return replace(checkpoint, reread=partial(_read_series, path))


def read_checkpoints(folder: Path) -> Iterator[Checkpoint]:
    """The intact ones. What a damaged one held is simply computed again."""
    for path in checkpoint_files(folder):
        try:
            with zipfile.ZipFile(path) as archive:
                if archive.testzip():
                    continue
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            header = json.loads(str(arrays.pop("header")))
            series: dict[str, dict[str, Any]] = {}
            for name, values in arrays.items():
                key, column = name.split(" ", 1)
                series.setdefault(key, {})[column] = values
        except Exception:
            continue
        if sorted(arrays) == header["arrays"]:
            reread = partial(_read_series, path)
            yield Checkpoint(header["start"], series, header["messages"], reread)
