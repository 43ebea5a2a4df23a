"""Single samples, drawn."""

from pathlib import Path

from simstudy.config.design import Design


def store_illustrations(design: Design, out: Path) -> None:
    """Write what the study's figures of single samples need to samples.nc."""
