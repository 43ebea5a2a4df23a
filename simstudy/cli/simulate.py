"""Running a study or a sweep."""

import sys
from collections.abc import Sequence

from simstudy.cli.arguments import Arguments, output_folder
from simstudy.cli.composing import Composed, composed
from simstudy.cli.launching import launcher
from simstudy.config.catalogue import Catalogue
from simstudy.config.factors import as_claims, as_list
from simstudy.config.interpolation import as_yaml
from simstudy.config.specification import Specification
from simstudy.core.errors import unknown
from simstudy.core.shell import command_line
from simstudy.engine import running
from simstudy.engine.backends import Backend
from simstudy.engine.forecasting import forecast
from simstudy.kinds import kind_of
from simstudy.plotting.pdf_process import pdf_process

_SWITCHES = ("overwrite", "report", "slides", "fail_fast", "progress", "copy_code")
RUN_KEYS = ("out", "n_jobs", "backend", "recompute", *_SWITCHES)
"""Keys that say how to run, and change no number."""


def _backend(found: Composed) -> Backend:
    spec, catalogue = found.pop("backend", "local"), Catalogue.current()
    if not isinstance(spec, str | dict):
        raise unknown("backend", spec, catalogue.options("backend"))
    spec = dict(catalogue.option("backend", spec) if isinstance(spec, str) else spec)
    if "use" in spec:
        spec = catalogue.option("backend", str(spec.pop("use"))) | spec
    for key in [key for key in found.changes if key.startswith("backend.")]:
        spec[key.removeprefix("backend.")] = found.changes.pop(key)
    for key in spec.keys() - {"name", "address"}:
        raise unknown("backend setting", key, ["address"])
    return Backend(spec.get("name", "local"), found.pop("n_jobs"), spec.get("address"))


def run_options(arguments: Arguments, found: Composed) -> running.Options:
    """Takes the keys that say how to run out of `found`."""
    switches = {key: found.pop(key, getattr(running.Options, key)) for key in _SWITCHES}
    out, backend = output_folder(found.pop("out")), _backend(found)
    return running.Options(
        out,
        backend,
        recompute=as_list(found.pop("recompute") or []),
        launcher=launcher(arguments, found.hydra, out, backend),
        command=arguments.command(*RUN_KEYS, "hydra"),
        **switches,
    )


def study_of(found: Composed, others: Sequence[str] = (*RUN_KEYS, "experiment")) -> Specification:
    """`others` are the command's own keys, which a mistyped one may have meant."""
    kind = kind_of(found.config | found.changes)
    schema = kind.schema
    factors = found.config.get("factors")
    factors = factors if isinstance(factors, dict) else {}
    for key in (key.removeprefix("factors.") for key in found.changes if key != "factors"):
        if isinstance(found.changes.get(f"factors.{key}"), dict):
            continue  # labelled bundles, under a name of the user's choice
        head = key.partition(".")[0]
        if not (schema.has_key(head) or {head, key} & factors.keys()):
            raise schema.unknown_key(head, (*schema.keys, *others, *factors))
    study = kind.from_config(found.config, found.changes, found.secrets)
    study.yaml_files.update(Catalogue.current().used)
    written = [] if "claims" in found.changes else as_claims(found.config.get("claims"))
    if lost := [claim for claim in written if claim not in study.claims]:
        print(f"Note: left out, since what they name is gone: {lost}", file=sys.stderr)
    return study


def run(arguments: Arguments) -> int:
    found = composed(arguments)
    options = run_options(arguments, found)
    study = study_of(found)
    if arguments.print_config:
        print(as_yaml(study.describe()), end="")
        return 0
    if arguments.dry_run:
        print(forecast(study.plan(), options.backend.workers))
        return 0
    if table := getattr(getattr(study, "distribution", None), "table", None):
        print(table.describe())
    try:
        with pdf_process(arguments.owns_process and options.report and options.backend.workers > 1):
            dataset = running.run(study.plan(), options)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(arguments.how_to_resume(options.out))
        raise
    from simstudy.study.report.terminal import print_summary

    print_summary(dataset)
    assert options.out is not None
    if failure := running.first_failure(dataset):
        where = (f"{key}={level}" for key, level in failure.place.items())
        again = command_line(["simstudy", "replay", str(options.out), *where, "trust=true"])
        print(f"\nFor the first failure's traceback:\n  {again}")
    print(f"\nWrote {options.out / ('report.html' if options.report else 'results.nc')}")
    return int((dataset["cell_status"] == "failed").any())
