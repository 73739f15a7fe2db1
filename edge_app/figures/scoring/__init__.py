"""Scores a run file by ImageCLEF's measures."""
