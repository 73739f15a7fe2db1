"""Live sources: capture cards, streams and pipes."""
