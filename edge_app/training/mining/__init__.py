"""Turns recordings and records into training segments. It needs no torch."""
