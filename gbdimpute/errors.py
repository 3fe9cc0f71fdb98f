"""The two ways a run fails on purpose."""


class InputError(ValueError):
    """Bad input. Each fault names its file, row, cause and remedy. Exit status 2."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)


class FitError(RuntimeError):
    """A fit failed its own checks, so nothing is exported. Exit status 1."""
