"""Whole jobs: what the command line and notebooks both call."""
