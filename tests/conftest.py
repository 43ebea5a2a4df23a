import os

import pytest
from hypothesis import settings

# Tests run side by side, one to a core.
for library in ("OPENBLAS", "OMP"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")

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
