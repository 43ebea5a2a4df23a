"""Where a result came from."""

import hashlib
import platform
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

_NUMERICAL = ("simstudy", "numpy", "scipy", "numba", "scikit-learn", "joblib", "xarray", "pandas")


@cache
def _versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _NUMERICAL}


@cache
def code_version() -> str:
    """A digest of this package's source, which tells apart two states of one version number."""
    digest, root = hashlib.sha256(), Path(__file__).parents[1]
    for path in sorted(root.rglob("*.py")):
        if path.relative_to(root).parts[0] not in ("conf", "experiments"):
            digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:12]


def provenance() -> dict[str, Any]:
    """No user name, host name, path or environment variable is recorded."""
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": _versions(),
        "code": code_version(),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }


def changed_versions(then: dict[str, Any]) -> list[str]:
    """How this environment differs from that of a stored provenance, in words."""
    old, new = (
        record["versions"] | {key: record[key] for key in ("code", "python", "platform")}
        for record in (then, provenance())
    )
    return [
        f"{key} was {old[key]}, and is {new.get(key)}" for key in old if old[key] != new.get(key)
    ]


@cache
def requirements() -> str:
    """Every installed package, pinned by name and version and never by address."""
    records = (distribution.metadata for distribution in metadata.distributions())
    pins = {one["Name"].lower(): one["Version"] for one in records if "Name" in one}
    own = pins.pop("simstudy", "")
    header = (
        f"# Python {platform.python_version()}, with simstudy {own} (code {code_version()}), "
        "which is installed from its repository.\n"
    )
    return header + "".join(f"{name}=={version}\n" for name, version in sorted(pins.items()))
