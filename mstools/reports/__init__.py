"""Descriptions for people."""
