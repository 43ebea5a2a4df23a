import os
import pickle

import pytest
from hypothesis import settings

# Tests run side by side, one to a core.
for library in ("OPENBLAS", "OMP"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")


settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def _placeholder(figure, path, **keys):
    from PIL import Image

    pickle.dumps(figure)  # as a command does, which renders its PDF in a second process
    Image.new("RGB", (8, 8)).save(path, "png")


@pytest.fixture(scope="module")
def unrendered():
    """Figures are built, and their files are placeholders: rendering is most of a report's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("matplotlib.layout_engine.ConstrainedLayoutEngine.execute", lambda *_: None)
        patch.setattr("matplotlib.figure.Figure.savefig", _placeholder)
        yield


@pytest.fixture
def in_workers(monkeypatch):
    """Forces workers to start for a short run, and lists the tasks' results that came from them."""
    from internals import runner

    arrived, spread = [], runner.Backend.map

    def watched(backend, tasks):
        for done in spread(backend, tasks):
            arrived.append(done)
            yield done

    monkeypatch.setattr(runner, "WORTH_WORKERS", 0)
    monkeypatch.setattr(runner.Backend, "map", watched)
    return arrived


@pytest.fixture
def computed(monkeypatch):
    """The (n, protocol, metric, replicate) of all that is computed to be stored."""
    from internals import AssessmentCell, extending

    seen, original, check = [], AssessmentCell.compute, extending.recompute

    def recompute(*arguments, **keywords):
        before = list(seen)
        found = check(*arguments, **keywords)
        seen[:] = before
        return found

    def compute(cell, keys, replicates):
        seen.extend(
            (cell.problem.n, p, m, r) for p, own in keys.items() for m in own for r in replicates
        )
        return original(cell, keys, replicates)

    monkeypatch.setattr(AssessmentCell, "compute", compute)
    monkeypatch.setattr(extending, "recompute", recompute)
    return seen


@pytest.fixture
def saved(monkeypatch):
    """The figures of the reports that are written, in order. Their files are placeholders."""
    figures = []

    def save(figure, path, **keys):
        figures.extend([figure] * (figure not in figures))
        _placeholder(figure, path)

    monkeypatch.setattr("matplotlib.layout_engine.ConstrainedLayoutEngine.execute", lambda *_: None)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save)
    return figures


def pytest_configure(config):
    config.addinivalue_line("markers", "slow_but_first: all cases but the first are slow")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    begun = set()
    for item in items:
        if item.get_closest_marker("slow_but_first"):
            if item.function in begun:
                item.add_marker("slow")
            begun.add(item.function)
