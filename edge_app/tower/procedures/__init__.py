"""Where procedures start and end, how they are recorded, and how they go on after a restart."""
