"""Times as staff read them."""


def clock(seconds: float) -> str:
    """Minutes and seconds since the start."""
    minutes, rest = divmod(int(seconds + 1e-6), 60)
    return f"{minutes}:{rest:02}"
