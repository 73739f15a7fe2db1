"""Makes a bundle: mining, networks, SimCLR, export and INT8 calibration. The only package that imports torch."""
