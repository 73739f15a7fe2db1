"""Each polyp's colour, the same on screen and in the report."""

# From Okabe and Ito's colour-blind-safe set, less those that vanish on mucosa. The number, not the colour, identifies.
COLOURS = ((86, 180, 233), (240, 228, 66), (0, 190, 140), (214, 150, 255), (230, 159, 0))
UNDECIDED = (190, 190, 190)


def colour_of(polyp: int | None) -> tuple[int, int, int]:
    return UNDECIDED if polyp is None else COLOURS[(polyp - 1) % len(COLOURS)]
