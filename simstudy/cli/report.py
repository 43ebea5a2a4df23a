"""`simstudy report DIR`: everything again from the stored results, simulating nothing."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

from simstudy.analysis.results import summarise
from simstudy.cli.arguments import Arguments
from simstudy.config.factors import as_list
from simstudy.config.names import as_names
from simstudy.core.arrays import Dataset
from simstudy.core.describe import hide
from simstudy.core.errors import InputError, unknown
from simstudy.engine.running import write_claims
from simstudy.plotting.terminal import show
from simstudy.store.files import Files
from simstudy.store.folder import Folder, open_result
from simstudy.study.report.terminal import print_summary

_KEYS = (
    *("rows", "columns", "measures", "digits", "reference", "against", "claims"),
    *("names", "math", "csv", "slides"),
)
_PACKAGES = {"evaluation": "evaluation", "advice": "advice", "plan": "planning"}
"""By the kind of a result that is no study, the package whose `report` module shows it."""


def _report_study(dataset: Dataset, folder: Path, options: dict[str, Any]) -> None:
    from simstudy.report import write_report

    for key in ("csv", "slides"):
        if not isinstance(options.get(key, False), bool):
            raise InputError(f"{key} must be true or false, not {options[key]!r}.")
    for key in [key for key in options if key.startswith("names.")]:
        name = as_names({key.removeprefix("names."): options.pop(key)})
        options["names"] = as_names(options.get("names")) | name
    if (against := options.pop("against", None)) is not None:
        dataset = summarise(dataset, against)
    if (claims := options.pop("claims", None)) is not None:
        settings = json.loads(dataset.attrs["analysis"])
        settings.pop("default_claims", None)
        settings["claims"] = list(map(str, as_list(claims)))
        dataset = dataset.assign_attrs(analysis=json.dumps(settings))
    Files(folder).reserve(["claims.json"])
    write_report(dataset, folder, **options)
    write_claims(dataset, folder)
    print_summary(dataset)


def report(arguments: Arguments) -> int:
    path, options = arguments.folder("report"), arguments.values(positional=True)
    for key in options:
        if key not in _KEYS and not key.startswith("names."):
            raise unknown("key", key, _KEYS)
    dataset, folder = open_result(path), path.parent if path.is_file() else path
    kind = dataset.attrs.get("kind")
    if kind in _PACKAGES and options:
        raise InputError(f"The report of this {kind} takes no settings. Leave out {min(options)}.")
    folder = Folder(folder).report_folder()
    if kind in _PACKAGES:
        module = import_module(f"simstudy.{_PACKAGES[kind]}.report")
        module.write_report(dataset, folder)
        show(module.summary(dataset))
    else:
        if options:  # the run's command alone would not give this page
            dataset.attrs["command"] += f"\n{hide(arguments.command(), {})}"
        _report_study(dataset, folder, dict(options))
    print(f"\nWrote {folder / 'report.html'}")
    return 0
