"""Set up .venv beside this file, and run a task in it. Needs only Python, on any system.

python make.py study [WORD ...]   the simstudy command, with these words
python make.py check [WORD ...]   ruff, and the tests that are not marked slow
python make.py test [WORD ...]    lint, check types, and run every test; the words go to pytest
python make.py bench [--release PYTHON]
python make.py lint|kernels|docs
"""

import os
import signal
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def run(program, *words, cwd=ROOT, **options):
    status = subprocess.call([str(BIN / program), *words], cwd=cwd, **options)
    if status:  # no := here, so that Python 3.6 gets as far as our message
        sys.exit(status)


def venv_is_usable():
    check = f"import sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"
    try:
        return subprocess.call([str(BIN / "python"), "-c", check], stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def create_venv():
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            "simstudy needs Python {}.{} or later, and this is {}.{}. Run make.py with a newer "
            "one, or give make PYTHON=python3.13.".format(*OLDEST_PYTHON, *sys.version_info)
        )
    venv.create(VENV, clear=(VENV / "pyvenv.cfg").exists(), symlinks=os.name != "nt")
    # This lets a script beside the clone import the package, and not the clone's own folder.
    site_packages = next(VENV.glob("**/site-packages"))
    (site_packages / "simstudy.pth").write_text(f"import sys; sys.path.append({str(ROOT)!a})\n")


def install(extra=""):
    """Does nothing if pyproject.toml has not changed since the last time."""
    if not venv_is_usable():
        create_venv()
    stamp = VENV / f".{extra or 'run'}"
    if not stamp.exists() or stamp.stat().st_mtime < (ROOT / "pyproject.toml").stat().st_mtime:
        print(f"Installing simstudy in {VENV}", flush=True)
        run("python", "-m", "ensurepip", stdout=subprocess.DEVNULL)
        # Without bytecode: Python keeps that of the few modules it imports.
        target = f".[{extra}]" if extra else "."
        run("python", "-m", "pip", "install", "--quiet", "--no-compile", "--editable", target)
        stamp.touch()
        (VENV / ".run").touch()


def study(*words):
    run("simstudy", *words, cwd=Path.cwd())


def ruff():
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")


def lint():
    ruff()
    run("mypy")
    run("lint-imports")


def kernels():
    run("python", ".ci/compile_kernels.py")


def pytest(*words):
    run("pytest", "-n", "auto", "--dist", "worksteal", "--durations", "10", *words)


def check(*words):
    ruff()
    pytest("-m", "not slow", *words)


def test(*words):
    with ThreadPoolExecutor() as pool:  # the linters use one core, so kernels compile beside them
        for task in [pool.submit(lint), pool.submit(kernels)]:
            task.result()
    pytest(*words)


def docs():
    """Any broken link fails the build."""
    run("python", "docs/generate.py")
    run("sphinx-build", "--quiet", "--fail-on-warning", "--conf-dir", "docs", ".", "build/site")
    print(f"Open {ROOT / 'build/site/docs/contents.html'}")


def bench(*words):
    run("python", "benchmarks/waiting.py", *words)
    run("python", "benchmarks/speed.py")
    run("python", "benchmarks/scale.py")
    run("python", "benchmarks/sample_size.py", "times")


TASKS = {
    "study": (study, ""),
    "check": (check, "dev"),
    "test": (test, "dev"),
    "lint": (lint, "dev"),
    "kernels": (kernels, "dev"),
    "docs": (docs, "docs"),
    "bench": (bench, "bench"),
}
"""Each with the extra of pyproject.toml that it needs."""


def main(name="", *words):
    if name not in TASKS:
        sys.exit(__doc__)
    task, extra = TASKS[name]
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the task, which then ends us
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if extra == "dev":
        os.environ.update(OPENBLAS_NUM_THREADS="1", PYTHONUTF8="1")
    install(extra)
    task(*words)


if __name__ == "__main__":
    main(*sys.argv[1:])
