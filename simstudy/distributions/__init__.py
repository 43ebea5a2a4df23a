"""Distributions p(x, y): samples, and the true risk of any fitted model."""

from simstudy.core.registry import export_parts
from simstudy.distributions.base import Distribution
from simstudy.distributions.departures import Clustered, Shift
from simstudy.distributions.hazards import ProportionalHazards
from simstudy.distributions.logistic import LogisticLabels
from simstudy.distributions.mixtures import Mixture, TwoGaussians
from simstudy.distributions.regression import Linear, Sine
from simstudy.distributions.sampler import Sampler
from simstudy.distributions.series import Autoregressive
from simstudy.distributions.spatial_field import SpatialField
from simstudy.distributions.table import FromTable

__all__ = [
    "Autoregressive",
    "Clustered",
    "Distribution",
    "FromTable",
    "Linear",
    "LogisticLabels",
    "Mixture",
    "ProportionalHazards",
    "Sampler",
    "Shift",
    "Sine",
    "SpatialField",
    "TwoGaussians",
]

export_parts(__name__)
