"""Turns trained weights into a bundle: export, INT8 calibration, and a trial on pairs."""
