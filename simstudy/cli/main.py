"""The `simstudy` command. It imports what a subcommand needs only when that is called."""

import argparse
import atexit
import errno
import gc
import io
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from simstudy.cli.arguments import Arguments
from simstudy.cli.interrupts import Terminated, interruptible
from simstudy.config.catalogue import Catalogue
from simstudy.core.errors import InputError, RunError, cause, unknown
from simstudy.core.imports import modules_on_demand
from simstudy.core.redaction import without_secrets
from simstudy.store.files import user_path

_COMMANDS = {
    "run": "simulate.run",
    "suite": "suite.suite",
    "show": "show.show",
    "report": "report.report",
    "verify": "inspection.verify",
    "replay": "inspection.replay",
    "list": "listing.show_list",
    **{name: f"table_commands.{name}" for name in ("evaluate", "validate", "advise", "plan")},
}
_HELP = """\
How wrong is my estimate of a model's performance?

usage: simstudy [COMMAND] [KEY=VALUE ...] [-m] [--config-dir DIR]

simulate
  simstudy                                 the default study: table, verdicts, report
  simstudy distribution=sine learner=polynomial learner.degree=5 protocol=[holdout,kfold] n=50
  simstudy -m n=20,50,100 learner.penalty=0,1      a sweep, merged into one dataset
  simstudy distribution=sine learner=polynomial +tune.degree=[1,3,5] protocol=[kfold,nested]
  simstudy experiment=NAME                 a named study, or a YAML file of your own
  simstudy generate=m.f method=[m.a,m.b] truth=0   a study of any estimand, from your functions
  simstudy suite out=DIR                   every named study, and an index of verdicts
  simstudy show distribution=... learner=...       one sample, drawn

your own data
  simstudy evaluate data=FILE target=COLUMN [learner=... protocol=...]   an honest estimate
  simstudy evaluate ... external=FILE by=COLUMN stability=200   a new cohort, subgroups, refits
  simstudy validate data=FILE target=COLUMN predictions=COLUMN  a model that already exists
  simstudy advise data=FILE target=COLUMN          which protocol, and how far off?
  simstudy plan features=10 prevalence=0.2 best_auc=0.85   how many rows does the model need?
  simstudy plan data=FILE target=COLUMN [require.auc=0.8]  the same, and would more data help?

results
  simstudy report DIR                      rebuild the report; simulates nothing
  simstudy verify DIR [replicates=N] [trust=true]  recompute and compare
  simstudy replay DIR replicate=I [FACTOR=LEVEL]   one replicate, for a debugger
  simstudy list [GROUP [NAME]]             what there is to choose, with its settings

keys
  distribution, learner                    one name; settings as learner.penalty=0
  learner=sklearn.svm.LinearSVC            any estimator, by its dotted path
  protocol, metric, step                   one name or [a,b]; settings as protocol.kfold.k=5
  n, replicates, seed                      sample size, number of samples, root seed
  +tune.SETTING=[...], tune_metric         candidates, and the measure that selects
  precision                                stop at this MCSE of the bias; replicates is the cap
  claims=["holdout is pessimistic"]        statements to test, at the error rate alpha
  truth_samples                            test rows where the truth has no exact form
  out                                      folder; an existing one is resumed or extended
  overwrite=true, recompute=PROTOCOL       replace all that it holds, or one protocol
  n_jobs, backend=dask                     workers (default: all cores), or a cluster
  report=false, slides=true                write the data only; large type in figures
  copy_code=true                           copy your study file and modules into the folder
  fail_fast=true                           stop at a failing cell

options
  -m, --multirun       sweep the keys that list several values
  --config-dir DIR     add your own YAML files and Python modules
  --config-name NAME   start from NAME.yaml in that folder
  --dry-run            print cells, fits, time and disk, and stop
  --cfg job            print the whole configuration, and stop
  --version

In zsh and PowerShell, put double quotes around a word with brackets or commas."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message.capitalize()}. See simstudy --help.")


def _configure_output() -> None:
    """Redirected output is UTF-8, as all our files are; Windows would use its code page.

    A terminal keeps its encoding, as does PYTHONIOENCODING. A letter that it lacks is escaped.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            kept = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if kept else "utf-8", errors="backslashreplace")


def _dispatch(argv: list[str], owns_process: bool) -> int:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--version", action="store_true")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-cd", "--config-dir", action="append", default=[], type=Path)
    parser.add_argument("-cn", "--config-name", default="config")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("--dry-run", action="store_true")
    given = parser.parse_intermixed_args(argv)
    if given.help or given.version:
        print(_HELP if given.help else f"simstudy {import_module('simstudy').__version__}")
        return 0
    words, command = given.words, "run"
    if words and "=" not in words[0] and not words[0].startswith("~"):
        command = words.pop(0)
    if command not in _COMMANDS:
        if command in Catalogue().options("experiment"):
            raise InputError(f"{command} is a named study. Write experiment={command}.")
        raise unknown("command", command, _COMMANDS)
    folders = [user_path(folder).resolve() for folder in given.config_dir]
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"--config-dir {folder} is not a folder.")
    catalogue, config_name = Catalogue(folders), given.config_name.removesuffix(".yaml")
    switches = given.multirun, given.dry_run, bool(given.cfg), owns_process
    arguments = Arguments(words, argv, catalogue, config_name, *switches)
    module, _, function = _COMMANDS[command].partition(".")
    with catalogue.in_use(), modules_on_demand([*folders, Path.cwd()]):
        return getattr(import_module(f"simstudy.cli.{module}"), function)(arguments)


def _failed(message: str, status: int) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return status


def main(argv: list[str] | None = None) -> int:
    """Exits with 0 on success, 1 if work failed, and 2 for bad input."""
    _configure_output()
    if argv is None:  # the process is ours, and most of its objects are libraries that stay
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        with interruptible():
            return _dispatch(sys.argv[1:] if argv is None else argv, argv is None)
    except (InputError, RunError) as error:
        return _failed(without_secrets(str(error)), 2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt as interrupt:
        print("\nInterrupted.", *getattr(interrupt, "__notes__", []), file=sys.stderr)
        return 128 + (signal.SIGTERM if isinstance(interrupt, Terminated) else signal.SIGINT)
    except SystemExit as error:
        if error.code:  # a failure already, such as rich's at a closed pipe
            raise
        return _failed(f"Your code ended the run ({cause(error)}). Remove its exit.", 1)
    except MemoryError:
        return _failed("Memory ran out. Lower n, replicates or n_jobs.", 1)
    except BrokenPipeError:  # as under `simstudy list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            return _failed(f"{error.filename} is too long for a path. Shorten it.", 2)
        if error.errno == errno.EINVAL and error.filename:  # on Windows, a name with ? or *
            return _failed(f"{error.filename} is not a valid path. Change it.", 2)
        raise
