"""A random forest (Breiman 2001) that is cheap to refit, and the imputation step built on it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gbdimpute.filling.chains import Visit
from gbdimpute.filling.trees import START, STOP, descend, grow


@dataclass(frozen=True)
class Forest:
    edges: list[np.ndarray]
    nodes: np.ndarray
    roots: np.ndarray
    means: np.ndarray
    members: list[np.ndarray]

    def leaves(self, predictors: np.ndarray) -> np.ndarray:
        return descend(self.nodes, self.roots, _bin(predictors, self.edges))

    def predict(self, predictors: np.ndarray) -> np.ndarray:
        """Rows x 1 means of a number, or rows x classes probabilities."""
        parts = np.array_split(predictors, 1 + len(predictors) // 20_000)
        return np.vstack(
            [self.means[self.leaves(part)].mean(axis=0, dtype=float) for part in parts]
        )


def fit_forest(
    predictors: np.ndarray,
    y: np.ndarray,
    classes: int,
    rng: np.random.Generator,
    trees: int = 100,
    tried: int | None = None,
    least_leaf: int = 1,
    least_split: int = 2,
    keep_members: bool = False,
) -> Forest:
    """Grow trees on bootstrap samples. `classes` is 0 for a number; `y` then is its value."""
    n, width = predictors.shape
    edges = [_edges(column) for column in predictors.T]
    bins = _bin(predictors, edges)
    channel = (y if classes else np.zeros(n)).astype(np.uint8)
    amount = np.ones(n) if classes else np.array(y, dtype=float)
    settings = (max(classes, 1), tried or max(1, int(width**0.5)), least_leaf, least_split)
    nodes, means, members = [], [], []
    for seed in rng.integers(2**62, size=trees):
        weight = np.bincount(rng.integers(n, size=n), minlength=n).astype(float)
        tree, values, rows = grow(bins, channel, amount, weight, *settings, seed)
        nodes.append(tree if keep_members else tree[:, :START])
        means.append(values)
        if keep_members:
            members.append(rows)
    roots = np.cumsum([0, *map(len, nodes[:-1])])
    return Forest(edges, np.vstack(nodes), roots, np.vstack(means), members)


def _edges(column: np.ndarray) -> np.ndarray:
    """At most 255 cuts: at quantiles, for the bulk, and evenly spaced, for the tails."""
    distinct = np.unique(column)
    if len(distinct) <= 256:
        return (distinct[1:] + distinct[:-1]) / 2
    quantiles = np.sort(column)[np.arange(1, 192) * len(column) // 192]
    return np.unique(np.r_[quantiles, np.linspace(distinct[0], distinct[-1], 66)[1:-1]])


def _bin(predictors: np.ndarray, edges: list[np.ndarray]) -> np.ndarray:
    bins = np.empty(predictors.shape[::-1], dtype=np.uint8)
    for feature, cuts in enumerate(edges):
        bins[feature] = cuts.searchsorted(predictors[:, feature])
    return bins


def tree_inputs(visit: Visit) -> np.ndarray:
    """The design columns that trees may split on: neither the target's nor the constant."""
    return np.flatnonzero(visit.predictors)[1:]


@dataclass(frozen=True)
class LeafDonors:
    """For each chain, a forest and the observed values that it was grown on."""

    inputs: np.ndarray
    forests: list[tuple[Forest, np.ndarray]]

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        draws = np.empty(rows.shape[:2])
        for chain, (forest, y) in enumerate(self.forests):
            tree: np.ndarray = rng.integers(len(forest.roots), size=rows.shape[1:2])
            leaves = forest.leaves(rows[chain][:, self.inputs])[tree, np.arange(len(tree))]
            place = rng.integers(forest.nodes[leaves, START], forest.nodes[leaves, STOP])
            first = np.cumsum([0, *map(len, forest.members)])
            draws[chain] = y[np.concatenate(forest.members)[first[tree] + place]]
        return draws


def leaf_donors(visit: Visit, rng: np.random.Generator) -> LeafDonors:
    """Draw from the observed rows in a hole's leaf, in one of ten trees (Doove et al. 2014).

    Each chain's forest grows on its own bootstrap sample (Shah et al. 2014): averaging over
    trees would otherwise hide the uncertainty of the fit.
    """
    inputs, classes = tree_inputs(visit), int(visit.layout.levels[visit.column])
    target = visit.y if classes else visit.layout.encode(visit.column, visit.y)[:, 0]
    tried, forests = max(2, len(inputs) // 3), []
    for design in visit.chains.design:
        sample = rng.integers(len(target), size=len(target))
        rows = design[visit.known[sample]][:, inputs]
        forest = fit_forest(rows, target[sample], classes, rng, 10, tried, 5, keep_members=True)
        forests.append((forest, visit.y[sample]))
    return LeafDonors(inputs, forests)
