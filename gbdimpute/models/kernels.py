"""Kinds of likeness between units and between years, as factors of their covariance."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gbdimpute.arrays import Floats

EARTH_RADIUS_KM = 6371.0
TREND_YEARS = 10.0


def factor(kernel: Floats, explained: float = 1 - 1e-9) -> Floats:
    """The fewest columns F for which F F' holds this share of the kernel's variance."""
    values, vectors = np.linalg.eigh(kernel)
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
    rank = np.searchsorted(values.cumsum(), explained * values.sum()) + 1
    return (vectors * np.sqrt(values))[:, :rank]


def distances(points: Floats) -> Floats:
    squares = (points**2).sum(axis=1)
    result = np.sqrt(np.maximum(squares[:, None] + squares - 2 * points @ points.T, 0))
    np.fill_diagonal(result, 0)
    return result


def chord_km(latitude: Floats, longitude: Floats) -> Floats:
    """Straight-line distances through the globe, on which every kernel stays valid."""
    north, east = np.radians(latitude), np.radians(longitude)
    points = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    return EARTH_RADIUS_KM * distances(np.column_stack(points))


def matern(distance: Floats) -> Floats:
    """Matern 3/2: smooth, yet able to turn quickly."""
    scaled = np.sqrt(3) * distance
    return (1 + scaled) * np.exp(-scaled)


def smooth_in_time(years: Floats) -> Floats:
    return matern(np.abs(years[:, None] - years) / TREND_YEARS)


def decades(years: Floats) -> Floats:
    return (years - years.mean()) / 10


def normal_scores(values: Floats) -> Floats:
    """Each column by its ranks, so that no unit's extreme value rules a kernel."""
    ranks = pd.DataFrame(values.round(10)).rank().to_numpy()
    scores = ndtri((ranks - 0.5) / len(values))
    return (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-12)
