"""A bundle's four networks, each with its loss, and the optimiser loop that they share."""
