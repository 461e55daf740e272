"""Metrics, their intervals, and tests between models."""
