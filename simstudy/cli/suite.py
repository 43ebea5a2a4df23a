"""`simstudy suite`: every named study, and an index of their verdicts."""

import sys
import time
from dataclasses import replace
from pathlib import Path

from simstudy.analysis.claims import judge
from simstudy.analysis.published import compare_published
from simstudy.cli.arguments import Arguments
from simstudy.cli.composing import Composed, composed
from simstudy.cli.simulate import RUN_KEYS, run_options, study_of
from simstudy.config.factors import as_list
from simstudy.config.schema import Config
from simstudy.config.specification import Specification
from simstudy.core.errors import InputError, RunError, cause
from simstudy.core.shell import command_line
from simstudy.engine import running
from simstudy.kinds import kind_of
from simstudy.plotting.wording import one_line
from simstudy.store.files import Files
from simstudy.study.report.index import IndexEntry, first_figure, index_files, tally, write_index

_SHARED_KEYS = ("replicates", "seed", "alpha", "precision", "truth_samples")
"""The settings that mean the same in every study."""
_KEYS = ("studies", *_SHARED_KEYS, *(k for k in RUN_KEYS if k != "recompute"), "backend.address")


def _checked(arguments: Arguments, name: str, given: Config) -> tuple[Specification, str]:
    """The study, and the command that runs it alone."""
    keys = kind_of(arguments.catalogue.study(name)).schema.keys
    shared = (key for key in _SHARED_KEYS if key in keys and given.get(key) is not None)
    words = [f"experiment={name}", *(f"{key}={given[key]}" for key in shared)]
    try:
        found = composed(replace(arguments, words=words))
        for key in RUN_KEYS:  # the suite's own apply
            found.pop(key)
        study = study_of(found)
        study.plan().layout()
    except InputError as error:
        raise InputError(f"In the study {name}: {error}") from None
    return study, command_line(["simstudy", *words])


def _studies(arguments: Arguments, given: Config) -> dict[str, tuple[Specification, str]]:
    names = as_list(given.get("studies", list(arguments.catalogue.options("experiment"))))
    if not names:
        raise InputError("studies lists none. Name some, or leave it out to run all.")
    studies = {}
    for name in map(str, names):
        if (folder := arguments.catalogue.find("experiment", name).stem) in studies:
            raise InputError(f"Two studies would share the folder {folder}. List it once.")
        studies[folder] = _checked(arguments, name, given)
    return studies


def _run(name: str, study: Specification, options: running.Options) -> IndexEntry:
    assert options.out is not None
    entry = IndexEntry(name, study.title or name, study.question, topic=study.topic)
    try:
        dataset = running.run(study.plan(), options)
    except Exception as error:  # one study must not cost the others their results
        if options.fail_fast:
            raise
        known = isinstance(error, InputError | RunError)
        return replace(entry, error=str(error) if known else cause(error))
    picture, caption = first_figure(options.out, study.figures) if options.report else (None, "")
    return replace(
        entry,
        verdicts=judge(dataset),
        published=compare_published(dataset),
        picture=picture,
        caption=caption,
        error=next(filter(None, map(str, dataset["cell_error"].values.flat)), ""),
    )


def suite(arguments: Arguments) -> int:
    given = arguments.values(_KEYS)
    options = run_options(arguments, Composed({}, dict(given), {}, []))
    studies = _studies(arguments, given)
    out, entries = Path(options.out or ""), []
    for name, (study, _) in studies.items():
        Files(out / name).check(running.planned_files(study.plan(), out / name, options))
    Files(out).reserve(index_files(studies if options.report else ()))
    try:
        for number, (name, (study, command)) in enumerate(studies.items(), 1):
            start = time.monotonic()
            entries.append(_run(name, study, replace(options, out=out / name, command=command)))
            heading = f"[{number}/{len(studies)}] {one_line(name)}"
            if error := entries[-1].error:
                print(f"{heading} failed: {one_line(error)}", file=sys.stderr, flush=True)
            else:
                seconds = time.monotonic() - start
                print(f"{heading}: {tally(entries[-1:])} ({seconds:.0f} s)", flush=True)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(arguments.how_to_resume(out))
        raise
    write_index(entries, out, options.command)
    print(f"\nIn all: {tally(entries)}.\nWrote {out / 'index.html'}")
    return int(any(entry.error for entry in entries))
