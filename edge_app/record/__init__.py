"""What a procedure leaves on disk, and its report."""
