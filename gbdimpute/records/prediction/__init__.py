"""Classifying records that are incomplete, both in training and when they arrive."""
