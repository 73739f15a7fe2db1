"""The installer: what it checks, and its steps."""
