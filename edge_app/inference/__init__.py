"""The bundle, and the back ends that run its networks."""
