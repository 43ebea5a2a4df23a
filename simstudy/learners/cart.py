"""What trees, forests and boosting share: their settings, their growth and their models."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats, Ints, choose, gather
from simstudy.core.cores import for_each
from simstudy.core.settings import setting
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits, scramble
from simstudy.learners.base import Learner, Models
from simstudy.learners.nodes import NODE, UNLIMITED, Block, Rules, Trees, Workspace
from simstudy.learners.notes import NOT_FINITE, Note, notes_where
from simstudy.learners.shares import from_shares
from simstudy.learners.weights import relative_weights, training_counts
from simstudy.metrics.base import Output

_ROWS_PER_TASK = 5000  # of a long table, whose predictions the cores share
_FEATURE_RULES = {"sqrt": math.sqrt, "log2": math.log2}


def count_or_share(default: str | None, *words: str) -> Any:
    """As in scikit-learn, 1 is a count, and 1.0 a share."""

    def convert(value: Any) -> Any:
        if value is None or (isinstance(value, str) and value in words):
            return value
        if isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf:
            if float(value) <= 1 and not isinstance(value, Integral):
                return float(value)
            if float(value).is_integer():
                return int(float(value))
        raise ValueError(", ".join(["a count, a share above 0 and up to 1.0", *words, "or null"]))

    return setting(default, convert)


def features_tried(max_features: float | str | None, features: int) -> int:
    if isinstance(max_features, str):
        max_features = int(_FEATURE_RULES[max_features](features))
    elif max_features is None:
        max_features = features
    elif isinstance(max_features, float):
        max_features = int(max_features * features)
    return min(max(max_features, 1), features)


def depth_limits(values: Iterable[Any] | Array) -> Ints:
    """From values of `max_depth`, of which None is no limit."""
    given = np.asarray(values, float)
    return np.fmin(given, UNLIMITED).astype(np.int64)


def most_nodes(rows: float, leaf: int, depth: int | None) -> int:
    return 2 * min(max(int(rows) // leaf, 1), 2 ** min(depth or 62, 62)) - 1


def tree_size(rows: float, leaf: int, depth: int | None, classes: int) -> int:
    """The numbers in the largest tree, which splits on so many `classes`, or on a number if 0."""
    return most_nodes(rows, leaf, depth) * (NODE.itemsize // 8 + value_width(classes))


def value_width(classes: int) -> int:
    return classes if classes > 2 else 1


def growing_space(problem: Problem) -> int:
    """The numbers that the sorting and a `Workspace` take."""
    return problem.n * (6 * problem.features + 16)


class TreeLearner(Learner):
    """A setting means the same in each learner of trees that has it."""

    weighted = True
    leaks = False
    flexibility = {
        "max_depth": 1,
        "min_samples_leaf": -1,
        "ccp_alpha": -1,
        "max_features": 1,
        "n_estimators": 1,
        "max_samples": 1,
        "subsample": 1,
        "learning_rate": 1,
    }
    wording = {
        "max_depth": "The depth of a tree is at most %(max_depth)s.",
        ("max_depth", None): "The depth of a tree is not limited.",
        "min_samples_leaf": "The fewest rows in a leaf is %(min_samples_leaf)s.",
        "max_features": "The number or share of features that a node tries is %(max_features)s.",
        ("max_features", None): "Each node tries all features.",
    }


class Growth(NamedTuple):
    """The first arguments of both kernels that grow ensembles."""

    work: Workspace
    rules: Rules
    x: Floats
    order: Ints  # (R, p, n): one sorting for all splits and trees
    y: Floats
    counts: Array
    sampling: Floats  # (R, n): the sampling weights, or (R, 0) if those above 0 are equal
    seeds: Array
    sizes: Ints
    bags: Ints

    @classmethod
    def of(cls, sample: Sample, splits: Splits, rules: Rules, sizes: Ints, bags: Ints) -> Self:
        """For ensembles of `sizes` (R,), whose members draw `bags` (R, S) rows, or take all if 0.

        A fit that must fail gets a size of 0.
        """
        present = training_counts(sample, splits)
        counts = present.astype(np.uint32)
        sampling = np.empty((sample.replicates, 0))
        if sample.weights is not None:
            relative = relative_weights(sample.weights)
            sampling = sampling if np.isin(relative, (0, 1)).all() else relative
        rows = counts.sum(-1, dtype=np.int64)
        usable = rows > 0
        if not np.isfinite(sample.x.sum() + sample.y.sum()):
            finite = np.isfinite(sample.x).all(-1) & np.isfinite(sample.y)
            usable &= (finite[:, None] | (counts == 0)).all(-1)
        members = np.arange(sizes.max(), dtype=np.uint64)
        most_rows = int(max(rows.max(), bags.max())) + rules.strata
        return cls(
            Workspace.of(sample.n, sample.features, most_rows, rules, sampling.size > 0),
            rules,
            np.asarray(sample.x, float),
            np.argsort(np.ascontiguousarray(sample.x.transpose(0, 2, 1))),
            np.asarray(sample.y, float),
            counts,
            sampling,
            scramble(replace(splits, train=present).seeds(sample)[..., None] + members),
            sizes[:, None] * usable,
            bags,
        )

    def room(self, depth: int, interleaved: int = 1) -> Trees:
        """For the largest trees that could grow."""
        rows = min(len(self.work.training), self.y.shape[1] * self.rules.leaf)
        nodes = int(self.sizes.sum()) * interleaved * most_nodes(rows, self.rules.leaf, depth)
        return Trees.room_for(self.seeds.size * interleaved, nodes, value_width(self.rules.classes))

    def forests(self, depths: Ints, in_bag: Bools) -> Trees:
        """Grown to `depths` (R,). `in_bag` (trees, n or 0) gets the rows that each has seen."""
        from simstudy.learners.kernels.buckets import Buckets
        from simstudy.learners.kernels.ensembles import grow_forests

        trees, work = self.room(int(depths.max())), self.work
        buckets = Buckets.of(len(work.node), len(work.training)) if work.grades.size else None
        grow_forests(*self, depths, trees, in_bag, buckets, None if buckets else True)
        return trees

    def members(self, sizes: Ints, depths: Ints, interleaved: int = 1) -> "Members":
        """Of candidates with these sizes and depths (R, C)."""
        places = self.seeds.shape[2] * interleaved
        first = places * np.arange(self.sizes.size).reshape(*self.sizes.shape, 1)
        count = sizes[:, None] * interleaved * (self.sizes[..., None] > 0)
        return Members(*map(np.array, np.broadcast_arrays(first, count, depths[:, None])))


class Members(NamedTuple):
    """Model (R, S, C) has `count` trees from number `first`, cut off at `depth`; 0 if it failed."""

    first: Ints
    count: Ints  # type: ignore[assignment]
    depth: Ints


@dataclass(frozen=True)
class Ensembles(Models):
    """Models that average their trees."""

    trees: Trees
    members: Members
    classes: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.members.first.shape

    def sums(
        self, x: Floats, rows: Ints | None, interleaved: int = 1, in_bag: Bools | None = None
    ) -> Floats:
        """(R, S, C, t, width): the sums over each model's trees; NaN if it or the row is unusable.

        Given `in_bag` (trees, m), only of the trees without the row, whose number comes last.
        """
        from simstudy.learners.kernels.tree_predictions import sum_trees

        if rows is None and in_bag is None and len(x) == 1 and x.shape[1] >= 2 * _ROWS_PER_TASK:
            parts = np.array_split(x, -(-x.shape[1] // _ROWS_PER_TASK), 1)
            found = for_each(lambda part: self.sums(part, None, interleaved), parts, x.shape[1])
            return np.concatenate(found, 3)
        width = self.trees.values.shape[1] * interleaved + (in_bag is not None)
        size = x.shape[1] if rows is None else rows.shape[2]
        first, count, depth = self.members
        totals = np.empty((*self.shape, size, width))
        sum_trees(
            self.trees,
            first,
            count,
            depth,
            np.lexsort((count, depth, first)),
            interleaved,
            np.asarray(x, float),
            np.empty((0, 0, 0), np.int64) if rows is None else rows.astype(np.int64, copy=False),
            np.empty((len(self.trees.roots), 0), bool) if in_bag is None else in_bag,
            Block.of(size, x.shape[2], width),
            totals,
        )
        totals[count == 0] = np.nan
        if not np.isfinite(x.sum()):
            finite: Any = np.isfinite(x).all(-1)
            finite = finite[:, None] if rows is None else gather(finite, rows)
            totals = np.where(finite[:, :, None, :, None], totals, np.nan)
        return totals

    def output(self, means: Floats, output: Output) -> Floats:
        """From the trees' mean values (R, S, C, t, width)."""
        if self.classes <= 2:
            means = means[..., 0]
        return from_shares(means, output) if self.classes else means

    def values(self, x: Floats, rows: Ints | None) -> Floats:
        """(R, S, C, t, width): what `output` takes."""
        return self.sums(x, rows) / self.members.count[..., None, None]

    def predict_all(
        self, x: Floats, rows: Ints | None, names: Iterable[Output]
    ) -> dict[Output, Floats]:
        values = self.values(x, rows)
        return {name: self.output(values, name) for name in names}

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        return self.output(self.values(x, rows), output)

    def cut_back(self, which: Ints, depths: Ints, costs: Floats) -> Trees:
        """Copies of the trees `which`, cut off at `depths` and pruned at these costs of a leaf."""
        from simstudy.learners.kernels.pruning import prune

        sizes = np.diff(self.trees.roots)[which]
        trees = Trees.room_for(len(which), int(sizes.sum()), self.trees.values.shape[1])
        scratch = np.empty(sizes.max() + 1), np.empty(sizes.max() + 1, np.int64)
        prune(self.trees, which, depths, costs, trees, *scratch)
        return trees

    def for_prediction(self) -> "Ensembles":
        """Without other candidates' nodes, or the unused room, which holds stale memory."""
        first, count, depth = (a.item() for a in self.members)
        which = np.arange(first, first + count)
        nodes, values, roots = self.cut_back(which, np.full(count, depth), np.zeros(count))
        trees = Trees(nodes[: roots[-1]].copy(), values[: roots[-1]].copy(), roots)
        trees.nodes["weight"] = 0
        members = self.members._replace(first=np.zeros_like(self.members.first))
        return replace(self, trees=trees, members=members)

    def pick(self, choice: Ints) -> Self:
        return replace(self, members=Members(*(choose(a, choice) for a in self.members)))

    def take(self, replicates: slice) -> Self:
        return replace(self, members=Members(*(a[replicates] for a in self.members)))

    def notes(self) -> list[Note]:
        return list(notes_where(self.members.count == 0, True, NOT_FINITE))
