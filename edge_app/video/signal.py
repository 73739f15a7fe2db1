"""What is shared by everything that reads a live signal."""


class SignalError(Exception):
    """The source gives no frames now. The message never holds its address, which may have a password in it."""
