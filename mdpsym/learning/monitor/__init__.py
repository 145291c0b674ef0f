"""Measuring a series of value estimates: exactly on a model, or from the transitions of a log."""
