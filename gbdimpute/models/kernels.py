"""Kinds of likeness between units and between years, as factors of their covariance."""

import numpy as np

from gbdimpute.arrays import Floats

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


def on_sphere(latitude: Floats, longitude: Floats) -> Floats:
    """Points in space. On their straight-line distances every kernel stays valid."""
    north, east = np.radians(latitude), np.radians(longitude)
    points = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    return np.column_stack(points)


def matern(distance: Floats) -> Floats:
    """Matern 3/2: smooth, yet able to turn quickly."""
    scaled = np.sqrt(3) * distance
    return (1 + scaled) * np.exp(-scaled)


def smooth_in_time(years: Floats) -> Floats:
    return matern(np.abs(years[:, None] - years) / TREND_YEARS)


def decades(years: Floats) -> Floats:
    return (years - years.mean()) / 10
