"""Draws the core's answers on the scope picture."""
