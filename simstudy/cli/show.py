"""`simstudy show`: one sample, drawn."""

from dataclasses import dataclass, replace

from simstudy.cli.arguments import Arguments, output_folder
from simstudy.cli.composing import composed
from simstudy.cli.simulate import RUN_KEYS, study_of
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, count, flag
from simstudy.kinds import kind_of
from simstudy.plotting.style import save_figures, styled
from simstudy.store.files import Files, figure_files
from simstudy.study.samples import illustrating
from simstudy.study.study import Study

_OWN_KEYS = ("replicate", "slides", "out")
_IDLE_KEYS = (*RUN_KEYS, "replicates", "precision")


@dataclass(frozen=True)
class _Settings(Part):
    name = "show"

    replicate: int = count(0, 0)
    slides: bool = flag(False)


def show(arguments: Arguments) -> int:
    for key in replace(arguments, multirun=True).overrides().sweeps:
        tuned = f", or draw them as candidates: tune.{key.partition('.')[2]}=[A,B]"
        remedy = tuned if key.startswith("learner.") else ""
        raise InputError(f"show draws one sample. Give {key} one value{remedy}.")
    arguments.values()  # refuses launchers
    found = composed(arguments)
    settings = _Settings(found.pop("replicate", 0), found.pop("slides", False))
    files = Files(output_folder(found.pop("out")))
    for key in RUN_KEYS:  # a configuration file may hold them
        found.config.pop(key, None)
    for key in (key for key in found.changes if key in _IDLE_KEYS):
        raise InputError(f"{key} does nothing in show, which draws one sample. Leave it out.")
    if kind_of(found.config | found.changes) is not Study:
        raise InputError("show cannot draw a Simulation's data. In Python, call its sample().")
    study = study_of(found, _OWN_KEYS)
    assert isinstance(study, Study)
    files.reserve(figure_files("sample"))
    figure = illustrating.show(study, settings.replicate, slides=settings.slides)
    with styled(settings.slides):
        save_figures([("sample", figure)], files)
    print(f"Wrote {files.path / 'sample.png'}, and beside it PDF and SVG")
    return 0
