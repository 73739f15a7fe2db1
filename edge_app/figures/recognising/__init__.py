"""Says what a figure shows, from the features of a pretrained backbone."""
