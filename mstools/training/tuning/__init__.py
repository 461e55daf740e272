"""Searches for settings, within each fit."""
