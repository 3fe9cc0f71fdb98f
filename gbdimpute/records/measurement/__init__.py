"""A predictor that is measured with error, treated as one that is missing."""
