"""The two ways a run fails on purpose."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. Each fault names its file, row, cause and remedy. Exit status 2."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)


class FitError(RuntimeError):
    """A fit failed its own checks, so nothing is exported. Exit status 1."""


def listing(items: Iterable[object], limit: int = 12, joint: str = ", ") -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return joint.join(texts[:limit]) + more
