"""How long the scope has been out of the body. No signal and a frozen picture count as outside."""

BACK_SECONDS = 1.5  # a moment's skin or glove that passes for mucosa must not reset the count
DOUBT_SECONDS = 30.0  # after this it may be another patient
END_SECONDS = 180.0


class Absence:
    def __init__(self, seconds: float = 0.0, time: float = 0.0) -> None:
        self.seconds, self.time = seconds, time
        self.inside_for = 0.0  # without a break

    @property
    def doubts(self) -> int:
        """How many times over the patient may have changed."""
        return int(self.seconds // DOUBT_SECONDS)

    def update(self, time: float, inside: bool) -> None:
        step, self.time = time - self.time, time
        self.inside_for = self.inside_for + step if inside else 0.0
        if not inside:
            self.seconds += step
        elif self.inside_for >= BACK_SECONDS:
            self.seconds = 0.0
