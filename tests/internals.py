"""Every undocumented name that tests use, so that a move in the source changes only this file.

Prefer `Study`, `evaluate` and the other names of the manual; the support modules show how. A test
that cannot do without these belongs in inside/. A name is imported when it is first asked for, so
one that has moved fails only the tests that use it.
"""

from importlib import import_module

HOMES = {
    "advice.pool": "shuffled_pool",
    "advice.ranking": "rows_needed",
    "advice.stand_in": "fit_stand_in",
    "advice.stand_in_study": "StandInStudy",
    "advice.substitutes": "substituted",
    "analysis": "slabs",
    "analysis.series": "Series spent",
    "analysis.statistic": "Statistic",
    "assessment.batch": "Batch",
    "assessment.cell": "AssessmentCell",
    "config.build": "as_part",
    "core.shell": "command_line",
    "core.stream": "Stream",
    "data.sample": "Sample",
    "data.splits": "Splits",
    "distributions.truth": "Truth",
    "engine": "assignments extending memory plan progress runner running schedule",
    "engine.backends": "Backend",
    "engine.cell": "repeatable",
    "engine.packing": "Capacity pack pilot_order replicate_seconds",
    "engine.schedule": "Task",
    "evaluation.recipes": "read_table",
    "learners": "boosting kernel_ridge svm",
    "learners.estimator": "batched_twin",
    "learners.grid": "Grid",
    "learners.kernels": "compiled disk_cache working_sets",
    "metrics.smoothing": "smooth_calibration",
    "planning.formulas": "auc_of_signal concordance_of_signal riley_binary riley_numeric "
    "riley_survival",
    "plotting": "citations document formulas html latex prose style wording",
    "plotting.markdown": "as_markdown",
    "plotting.terminal": "as_text",
    "protocols.bootstrap": "blend_632_plus resample_counts",
    "protocols.influence": "spread",
    "protocols.intervals": "WILSON",
    "protocols.outcome": "Estimate",
    "protocols.predictions": "Predictions",
    "protocols.rules": "TuneRule",
    "store.folder": "Folder open_result",
    "store.netcdf": "_DeferredErrorFile",
    "study.figures.gallery": "select",
    "study.figures.scales": "wrapped",
    "study.methods.parts": "PartWriter",
    "study.methods.sweeps": "Sweeps",
    "study.study": "job_at",
    "tables": "limits",
    "targets": "TASKS classes_or_numbers",
}


def __getattr__(name):
    for home, names in HOMES.items():
        if name in names.split():
            module = import_module(f"simstudy.{home}")
            return getattr(module, name, None) or import_module(f"{module.__name__}.{name}")
    raise AttributeError(name)
