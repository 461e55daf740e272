"""Pixels on slides: their annotations, tissue, segments and neighbours."""
