"""Where pictures and sound go: the tower's monitor, and video files."""
