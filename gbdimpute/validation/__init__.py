"""Held-out folds, their scores, paired tests and the verdict."""
