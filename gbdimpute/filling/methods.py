"""Every imputer by name."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gbdimpute.filling.base import Imputer

# The command line lists these names, so nothing heavy is imported here.
IMPUTERS: dict[str, tuple[str, dict[str, Any]]] = {
    **{n: ("ChainedImputer", {"method": n}) for n in ("chained", "pmm", "linear", "forest")},
    "missforest": ("MissForestImputer", {}),
    "knn": ("NeighbourImputer", {}),
    "sequential-knn": ("NeighbourImputer", {"sequential": True}),
    "bpca": ("BayesianPCAImputer", {}),
    **{n: ("SimpleImputer", {"statistic": n}) for n in ("mean", "median", "mode", "class-mean")},
}


def make_imputer(name: str, m: int | None = None, **options: Any) -> Imputer:
    """An unfitted imputer. With `m` above 1 every one of them draws at random, since copies of
    one best guess would make Rubin's rules report no loss of information.

    >>> make_imputer("knn", k=3)
    NeighbourImputer(k=3)
    """
    from gbdimpute.errors import InputError, listing
    from gbdimpute.filling.checks import require_choice

    require_choice("imputer", name, IMPUTERS)
    if name == "missforest":
        name, m = (name, None) if m in (None, 1) else ("forest", m)
    class_name, settings = IMPUTERS[name]
    imputer = getattr(import_module("gbdimpute.filling"), class_name)(**settings)
    if foreign := set(options) - set(imputer.get_params()):
        raise InputError(f"The imputer '{name}' has no setting {listing(sorted(foreign))}.")
    return imputer.set_params(**options, **({} if m is None else {"m": m}))
