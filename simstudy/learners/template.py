"""An unfitted estimator, from which each fit gets a seeded copy."""

import copy
from typing import Any, NamedTuple, Self

from simstudy.learners import conventions


class Template(NamedTuple):
    """An unfitted estimator, and what is found out about it once for all its fits."""

    estimator: Any
    seed_keys: list[str]
    composite: bool  # it holds other estimators or splitters, or is not scikit-learn's own
    needs_consecutive_classes: bool

    @classmethod
    def of(cls, unfitted: Any) -> Self:
        estimator = conventions.fresh(unfitted)
        given = conventions.parameters(estimator).items()
        plain = conventions.is_scikit_learns(estimator) and not any(
            callable(value) or key in ("cv", "estimator") for key, value in given
        )
        return cls(
            estimator,
            [key for key, value in given if key.endswith("random_state") and value is None],
            not plain or len(list(conventions.components(estimator))) > 1,
            conventions.is_xgboost(estimator),
        )

    def seeded(self, seed: int) -> Any:
        """A new estimator, in which every `random_state` left at None is set."""
        model = copy.deepcopy(self.estimator)
        for key in self.seed_keys:
            if "__" in key:
                model.set_params(**{key: seed})
            else:
                object.__setattr__(model, key, seed)
        for part in conventions.unseeded(model) if self.composite else ():
            object.__setattr__(part, "random_state", seed)
        return model
