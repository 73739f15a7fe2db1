"""`qa pairs`: reads labelled pairs of segments, compares them through the core, and judges the result."""
