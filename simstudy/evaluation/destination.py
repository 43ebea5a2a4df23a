"""The output folder of `evaluate`, `validate`, `advise` and `plan`."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.config.extension import same_question
from simstudy.core.arrays import Dataset
from simstudy.core.describe import hide
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, count, flag, setting
from simstudy.store.dataset import FORMAT_VERSION
from simstudy.store.files import MANIFEST, RESULTS, figure_files, user_path
from simstudy.store.folder import Folder
from simstudy.store.netcdf import read_dataset
from simstudy.store.provenance import provenance
from simstudy.study.report.measure_table import csv_text
from simstudy.tables.in_memory import is_file

if TYPE_CHECKING:
    import pandas as pd

DESTINATION_KEYS = ("out", "overwrite", "report", "seed")
TABLES = ("predictions.csv", "new_predictions.csv", "external_predictions.csv")


def _folder(value: Any) -> Path | None:
    if not isinstance(value, str | os.PathLike | None):
        raise ValueError("the path of a folder")
    return None if value is None else user_path(value)


@dataclass(frozen=True)
class Destination(Part):
    """Where a result goes, and what it says of its own origin.

    Only the command line gives a `command`, and the `secrets` that a result must hide.
    """

    out: Path | None = setting(None, _folder)
    overwrite: bool = flag(False)
    report: bool = flag(True)
    seed: int = count(0, 0)
    command: str = ""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    @contextmanager
    def claimed(
        self,
        kind: str,
        config: dict[str, Any],
        inputs: Sequence[Any],
        figures: Sequence[str],
        tables: Sequence[str] = (),
    ) -> Iterator[dict[str, Any]]:
        """Hold the folder for a result that may have these figures and tables.

        Yields the attributes that every result has. Only the same question about the same data
        may replace the result that is there.
        """
        attributes = {
            "format_version": FORMAT_VERSION,
            "kind": kind,
            "config": json.dumps(hide(config, self.secrets)),
            "provenance": json.dumps(provenance()),
            "command": hide(self.command, self.secrets),
        }
        if self.out is None:
            yield attributes
            return
        folder, names = Folder(self.out), [RESULTS, *tables]
        if self.report:
            names += ["report.html", *figure_files(*(f"figures/{name}" for name in figures))]
        results = (RESULTS, MANIFEST, "report.html", *TABLES)
        present = [self.out / name for name in results if folder.owns(name)]
        read = [user_path(one) for one in inputs if is_file(one)]
        for path in (*present, *(self.out / name for name in (*names, *folder.report_files()))):
            if path.exists() and any(one.exists() and path.samefile(one) for one in read):
                raise InputError(f"{path} is an input, and would be replaced. Choose another out.")
        with folder.locked(names):
            if present and not (self.overwrite or _answers_same_question(folder, attributes)):
                raise InputError(
                    f"{self.out} holds another result ({present[0].name}). Choose another out, or "
                    "add overwrite=true to replace it."
                )
            yield attributes

    def store(
        self,
        dataset: Dataset,
        write_report: Callable[[Dataset, Path], None],
        tables: Mapping[str, "pd.DataFrame"],
    ) -> None:
        """Replace all that the folder held, so that no file describes an earlier result."""
        if self.out is None:
            return
        folder = Folder(self.out)
        figures = [name for name in folder.written() if name.startswith("figures/")]
        folder.remove([*TABLES, *figures])
        folder.clear()
        folder.commit(dataset)
        for name, table in tables.items():
            cells = table.map(_csv_cell).rename(columns=_csv_cell)
            folder.write(name, cells.to_csv(index=False, lineterminator="\n"))
        if self.report:
            write_report(dataset, self.out)


def _answers_same_question(folder: Folder, attributes: Mapping[str, Any]) -> bool:
    stored = read_dataset(folder.results, lazy=True) if folder.results.exists() else None
    if stored is None or stored.attrs.get("kind") != attributes["kind"]:
        return False
    old, new = json.loads(stored.attrs["config"]), json.loads(attributes["config"])
    return same_question(old, new) and not folder.owns(MANIFEST)


def _csv_cell(cell: Any) -> Any:
    return csv_text(cell) if isinstance(cell, str) else cell
