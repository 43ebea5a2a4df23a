"""Ways to turn a sample into a model and an estimate of its performance."""

from simstudy.core.registry import export_parts
from simstudy.protocols.base import Protocol
from simstudy.protocols.bates import Bates
from simstudy.protocols.bbc import BBC
from simstudy.protocols.bootstrap import (
    Bootstrap632,
    Bootstrap632Plus,
    LooBootstrap,
    OptimismBootstrap,
)
from simstudy.protocols.criteria import AIC, BIC, GCV, Cp, OutOfBag
from simstudy.protocols.estimate_function import EstimateFunction
from simstudy.protocols.folds import FiveByTwo, KFold, LeaveOneOut, LeavePairOut
from simstudy.protocols.holdout import Holdout, RandomSplits, Resubstitution
from simstudy.protocols.no_estimate import NoEstimate
from simstudy.protocols.ordered import BlockedKFold, Forward, LastBlock
from simstudy.protocols.selection import Nested, Triple, Tuned, TunedHoldout
from simstudy.protocols.spatial import BufferedLeaveOneOut, SpatialKFold
from simstudy.protocols.splitters import SplitFunction, Splitter

__all__ = [
    "AIC",
    "BBC",
    "BIC",
    "GCV",
    "Bates",
    "BlockedKFold",
    "Bootstrap632",
    "Bootstrap632Plus",
    "BufferedLeaveOneOut",
    "Cp",
    "EstimateFunction",
    "FiveByTwo",
    "Forward",
    "Holdout",
    "KFold",
    "LastBlock",
    "LeaveOneOut",
    "LeavePairOut",
    "LooBootstrap",
    "Nested",
    "NoEstimate",
    "OptimismBootstrap",
    "OutOfBag",
    "Protocol",
    "RandomSplits",
    "Resubstitution",
    "SpatialKFold",
    "SplitFunction",
    "Splitter",
    "Triple",
    "Tuned",
    "TunedHoldout",
]

export_parts(__name__)
