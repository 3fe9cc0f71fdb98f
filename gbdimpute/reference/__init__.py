"""Shipped facts about the 194 WHO Member States. data/SOURCES.md credits their publishers."""

from gbdimpute.reference.shipped import members

__all__ = ["members"]
