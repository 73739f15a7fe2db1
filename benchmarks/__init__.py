"""Timings of the real commands. docs/performance.md has their figures. Run them on an idle machine."""
