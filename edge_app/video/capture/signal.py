"""What is shared by everything that reads a live signal."""

FIRST_FRAME_SECONDS, NEXT_FRAME_SECONDS = 3.0, 0.7  # a card that is silent for so long is opened afresh


class SignalError(Exception):
    """The source gives no frames now. The message never holds its address, which may have a password in it."""
