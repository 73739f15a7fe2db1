"""Reads collections of figures, run files and tables of truth."""
