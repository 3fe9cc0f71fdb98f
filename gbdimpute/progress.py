"""Progress bars on standard error, shown in a terminal or a notebook."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Iterate with a bar that appears once the work has taken a second."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, leave=False, delay=1, file=sys.stderr)
