"""Slow, obvious references. Nothing here imports ncutws."""
