"""Compiled loops. They check no bounds: callers validate first."""
