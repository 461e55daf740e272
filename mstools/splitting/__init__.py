"""Grouped plans that say which rows are held out."""
