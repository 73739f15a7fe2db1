"""Frames and boxes."""
