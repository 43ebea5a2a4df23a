"""`simstudy report DIR`: everything again from the stored results, simulating nothing."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.analysis.results import summarise
from simstudy.cli.arguments import Arguments
from simstudy.config.factors import as_list
from simstudy.config.names import as_names
from simstudy.core.describe import hide
from simstudy.core.errors import InputError, unknown
from simstudy.engine.running import write_claims
from simstudy.plotting.terminal import show
from simstudy.store.files import Files
from simstudy.store.folder import Folder, open_result
from simstudy.study.report.terminal import print_summary

if TYPE_CHECKING:
    import xarray as xr

_KEYS = (
    *("rows", "columns", "measures", "digits", "reference", "against", "claims"),
    *("names", "math", "csv", "slides"),
)


def _report_study(dataset: "xr.Dataset", folder: Path, options: dict[str, Any]) -> None:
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
    if kind in ("evaluation", "advice", "plan") and options:
        raise InputError(f"The report of this {kind} takes no settings. Leave out {min(options)}.")
    folder = Folder(folder).report_folder()
    if kind == "evaluation":
        from simstudy.evaluation.report import evaluation_blocks, write_evaluation

        write_evaluation(dataset, folder)
        show(evaluation_blocks(dataset))
    elif kind == "advice":
        from simstudy.advice.report import advice_blocks, write_advice

        write_advice(dataset, folder)
        show(advice_blocks(dataset))
    elif kind == "plan":
        from simstudy.planning.report import plan_blocks, write_plan

        write_plan(dataset, folder)
        show(plan_blocks(dataset))
    else:
        if options:  # the run's command alone would not give this page
            dataset.attrs["command"] += f"\n{hide(arguments.command(), {})}"
        _report_study(dataset, folder, dict(options))
    print(f"\nWrote {folder / 'report.html'}")
    return 0
