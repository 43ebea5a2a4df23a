"""Compiled code never outlives its source."""

import importlib
import sys

import pytest
from internals import compiled, disk_cache
from numba.core import caching

HEAD = "from simstudy.learners.kernels import compiled\n"
FILES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "helper": HEAD + "from .constants import STEP\n@compiled\ndef up(x): return x + STEP\n",
    "entry": HEAD + "from family.helper import up\n@compiled\ndef f(x): return 2 * up(x)\n",
    "unrelated": HEAD + "@compiled\ndef f(x): return -x\n",
}


@pytest.fixture
def family(tmp_path, monkeypatch):
    package = tmp_path / "family"
    package.mkdir()
    for name, text in FILES.items():
        (package / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(disk_cache, "_PACKAGE", package)
    yield package
    forget()


def forget():
    disk_cache._read.cache_clear()
    for name in [name for name in sys.modules if name.partition(".")[0] == "family"]:
        del sys.modules[name]


def call(module):
    """The value at 1 as a new process would find it, and whether the cache served."""
    forget()
    function = importlib.import_module(f"family.{module}").f
    return function(1), bool(function.stats.cache_hits)


def test_an_edit_two_imports_away_recompiles_only_what_uses_it(family):
    assert [call("entry"), call("unrelated"), call("entry")] == [(4, False), (-1, False), (4, True)]
    (family / "constants.py").write_text("STEP = 5\n")
    assert [call("entry"), call("unrelated")] == [(12, False), (-1, True)]


def test_without_a_writable_folder_kernels_run_and_that_is_said_once(monkeypatch, capsys):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    disk_cache._announce_no_cache.cache_clear()
    assert [compiled(f)(3) for f in (lambda x: x + 1, lambda x: x * x)] == [4, 9]
    assert capsys.readouterr().err.count("NUMBA_CACHE_DIR") == 1
