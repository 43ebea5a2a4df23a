"""All that the core knows of a study."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from simstudy.core.arrays import Dataset
from simstudy.engine.memory import require
from simstudy.engine.schedule import Job
from simstudy.store.dataset import Layout
from simstudy.store.folder import Stored


class Plan(ABC):
    """A job for each checked cell. A client of the core defines the abstract methods."""

    method = "protocol"
    """The dimension, and the key of the configuration, that holds its methods."""

    def __init__(
        self, jobs: Sequence[Job], precision: float | None, secrets: Mapping[str, str]
    ) -> None:
        self.jobs, self.precision = jobs, precision
        self.secrets = secrets  # text that must not be stored, and what to store in its place
        by_size = sorted(self.jobs, key=lambda job: job.replicates)
        self.replicates = {key: job.replicates for job in by_size for key in job.all_keys()}

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The whole configuration as plain data, from which the study can be made again."""

    @abstractmethod
    def layout(self) -> Layout:
        """Where each series lies in the dataset. It also checks the claims and the figures."""

    @abstractmethod
    def covering(self, stored: Stored) -> Self:
        """The plan that also has the stored methods, levels and replicates; itself if it has."""

    def remarks(self) -> Iterator[tuple[str, bool]]:
        """What to tell the user before the run, and whether each is a warning."""
        return iter(())

    @property
    def yaml_files(self) -> Mapping[str, Path]:
        """The user's files that it was read from, for `copy_code`."""
        return {}

    @abstractmethod
    def differences(self, stored: Mapping[str, Any]) -> dict[str, str]:
        """By key and in words, each change from a stored configuration but the additions."""

    @abstractmethod
    def as_yaml(self) -> str:
        """The configuration as a file that repeats the study."""

    @abstractmethod
    def report_files(self) -> list[str]:
        """Every file that its report may write."""

    @abstractmethod
    def write_report(self, dataset: Dataset, out: Path, *, slides: bool) -> None: ...

    def require_memory(self, series: int) -> None:
        """Refuse if so many series cannot be held at once."""
        if self.precision is None:
            most = max(job.replicates for job in self.jobs)
            require(24 * series * most, f"Keeping {series:,} x {most:,} estimates", "replicates")
