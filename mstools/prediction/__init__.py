"""Answers from a bundle for raw files or a matrix."""
