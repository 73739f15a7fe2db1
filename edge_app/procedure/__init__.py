"""The one loop from a source, through the core, to the outputs."""
