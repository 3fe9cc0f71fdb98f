"""Country outlines from Natural Earth's 1:110m map, with the smallest states from its 1:10m."""

from __future__ import annotations

import json
from collections.abc import Iterator

import numpy as np
from build_members import members
from packages import fetch

# Natural Earth draws these apart from the Member State that the UN counts them in.
PARTS = {"Somaliland": "SOM", "N. Cyprus": "CYP"}
ISLET_POINTS = 12


def outlines() -> dict[str, list[list[list[float]]]]:
    shapes = _shapes("110m")
    for iso3, rings in _shapes("10m").items():
        if iso3 not in shapes:
            largest = sorted(rings, key=_area, reverse=True)[:3]
            shapes[iso3] = [_thinned(ring) for ring in largest]
    # Large shapes come first, so that drawing in order leaves enclaves on top.
    order = sorted(shapes, key=lambda iso3: -max(map(_area, shapes[iso3])))
    return {iso3: [ring.round(2).tolist() for ring in shapes[iso3]] for iso3 in order}


def _shapes(scale: str) -> dict[str, list[np.ndarray]]:
    path = fetch("world-atlas") / f"countries-{scale}.json"
    topology = json.loads(path.read_text(encoding="utf-8"))
    transform = topology["transform"]
    arcs = [
        np.cumsum(arc, axis=0) * transform["scale"] + transform["translate"]
        for arc in topology["arcs"]
    ]
    codes = {m49: iso3 for iso3, m49 in members()["m49"].items()}
    shapes: dict[str, list[np.ndarray]] = {}
    for shape in topology["objects"]["countries"]["geometries"]:
        name = shape["properties"]["name"]
        if name == "Antarctica" or "arcs" not in shape:
            continue
        iso3 = PARTS.get(name) or codes.get(int(shape.get("id", 0)), "")
        for outer, *_ in shape["arcs"] if shape["type"] == "MultiPolygon" else [shape["arcs"]]:
            ring = np.vstack([(arcs[i] if i >= 0 else arcs[~i][::-1])[:-1] for i in outer])
            shapes.setdefault(iso3, []).extend(_cut(ring))
    return shapes


def _cut(ring: np.ndarray) -> Iterator[np.ndarray]:
    """The closed parts of a ring on either side of the antimeridian."""
    longitude = np.unwrap(ring[:, 0], period=360)
    for shift in (0, -360, 360):
        shifted = longitude + shift
        inside = np.abs(shifted) < 179.99
        if inside.any():
            near = inside | np.roll(inside, 1) | np.roll(inside, -1)
            part = np.c_[shifted.clip(-180, 180), ring[:, 1]][near]
            if len(part) >= 3:
                yield np.vstack([part, part[:1]])


def _thinned(ring: np.ndarray) -> np.ndarray:
    return ring[np.unique(np.linspace(0, len(ring) - 1, ISLET_POINTS).round().astype(int))]


def _area(ring: np.ndarray) -> float:
    x, y = ring.T
    return abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2
