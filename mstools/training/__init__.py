"""Fitting a model over a plan."""
