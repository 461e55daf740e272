"""Simulated studies, written as instrument files."""
