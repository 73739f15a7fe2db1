"""Trains the toolkit's heads."""
