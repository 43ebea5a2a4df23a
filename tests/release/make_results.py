"""Make an archive of results. Each is made once, with the Python of the release that it pins:

    python make_results.py pinned OLD_PYTHON    # release 1.0.0 (commit 324903e), with LightGBM
    python make_results.py pinned_d5d8d17       # commit d5d8d17

OLD_PYTHON is that of a second environment, with release 1.0.0 and scikit-learn 1.7.
"""

import contextlib
import subprocess
import sys
import tarfile
import tempfile
from importlib import import_module
from pathlib import Path
from unittest import mock

from simstudy.cli.main import main
from simstudy.store.folder import Folder


def interrupted(words):
    """Ctrl-C, just after the first checkpoint."""
    save = Folder.save

    def save_and_stop(folder, piece):
        save(folder, piece)
        raise KeyboardInterrupt

    with mock.patch.object(Folder, "save", save_and_stop):
        assert main(words) == 130


def anonymous(member):
    if "__pycache__" in member.name:
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    pinned = import_module(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        pinned.write_inputs(Path())
        for name in pinned.COMMANDS:
            words = pinned.words(name)
            if name == "unfinished":
                interrupted(words)
            elif name == "old_sklearn":
                subprocess.run([sys.argv[2], "-m", "simstudy", *words], check=True)
            else:
                assert main(words) == 0, name
        with tarfile.open(pinned.ARCHIVE, "w:xz", preset=9) as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path, filter=anonymous)
