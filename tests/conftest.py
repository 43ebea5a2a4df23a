import os
import sys
from functools import lru_cache

import pytest
import threadpoolctl
from hypothesis import settings

# Tests run side by side, one to a core.
for library in ("OPENBLAS", "OMP"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")


@lru_cache(1)
def _pools(modules):
    """Finding the loaded libraries is a third of a small evaluation, and only imports add any."""
    return threadpoolctl.ThreadpoolController()


threadpoolctl.threadpool_limits = lambda limits=None, user_api=None: _pools(len(sys.modules)).limit(
    limits=limits, user_api=user_api
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="module")
def unrendered():
    """Figures are built, and their files are placeholders: rendering is most of a report's time."""
    from PIL import Image

    def save(figure, path, **keys):
        Image.new("RGB", (8, 8)).save(path, "png")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("matplotlib.layout_engine.ConstrainedLayoutEngine.execute", lambda *_: None)
        patch.setattr("matplotlib.figure.Figure.savefig", save)
        yield
