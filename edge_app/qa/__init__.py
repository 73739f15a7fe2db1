"""Measures a bundle against labelled data, through the same core as the tower."""
