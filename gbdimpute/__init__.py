"""Disease rates for every WHO Member State, with intervals that hold."""

__version__ = "0.1.0"
