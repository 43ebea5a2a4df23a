"""Ways to turn a sample into a model and an estimate of its performance."""

from simstudy.protocols.base import Protocol
from simstudy.protocols.bootstrap import (
    Bootstrap632,
    Bootstrap632Plus,
    LooBootstrap,
    OptimismBootstrap,
)
from simstudy.protocols.custom import EstimateFunction, SplitFunction, Splitter
from simstudy.protocols.folds import Bates, KFold, LeaveOneOut, LeavePairOut
from simstudy.protocols.holdout import Holdout, RandomSplits, Resubstitution
from simstudy.protocols.selection import BBC, Nested, Triple, Tuned, TunedHoldout

__all__ = [
    "BBC",
    "Bates",
    "Bootstrap632",
    "Bootstrap632Plus",
    "EstimateFunction",
    "Holdout",
    "KFold",
    "LeaveOneOut",
    "LeavePairOut",
    "LooBootstrap",
    "Nested",
    "OptimismBootstrap",
    "Protocol",
    "RandomSplits",
    "Resubstitution",
    "SplitFunction",
    "Splitter",
    "Triple",
    "Tuned",
    "TunedHoldout",
]
