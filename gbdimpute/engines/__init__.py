"""From a model and its evidence to a posterior."""
