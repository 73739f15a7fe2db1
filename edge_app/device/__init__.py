"""Looks after a device: the offline kit, first boot, doctor, bundle updates and USB sticks."""
