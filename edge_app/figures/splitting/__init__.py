"""Splits a compound figure into its panels."""
