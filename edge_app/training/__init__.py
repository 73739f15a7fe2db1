"""Makes a bundle: networks, SimCLR, export and INT8 calibration. The only package that imports torch."""
