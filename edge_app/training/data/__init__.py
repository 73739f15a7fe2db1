"""What the networks learn from: segments, stills, batches and their augmentation."""
