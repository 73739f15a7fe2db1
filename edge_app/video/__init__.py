"""Sources of frames, video output and the phantom."""
