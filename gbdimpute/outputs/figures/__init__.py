"""Figures of a fit and of a validation. Each is a matplotlib `Figure`; its label is alt text."""
