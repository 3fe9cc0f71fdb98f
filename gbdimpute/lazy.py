"""Public names that load on first use."""

from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import Any


def loader(
    package: str, homes: Mapping[str, str], modules: Collection[str] = ()
) -> Callable[[str], Any]:
    """A package's `__getattr__`, given the module in which each name lives and public `modules`."""

    def load(name: str) -> Any:
        if name in modules:
            return import_module(f".{name}", package)
        if name in homes:
            return getattr(import_module(f".{homes[name]}", package), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
