"""How long the scope has been out of the body. No signal and a frozen picture count as outside."""

BACK_SECONDS = 1.5  # of mucosa. A moment's skin or glove that passes for it must not reset the count
DOUBT_SECONDS = 30.0  # after this it may be another patient
END_SECONDS = 180.0


class Absence:
    def __init__(self, seconds: float = 0.0, time: float = 0.0) -> None:
        self.seconds, self.time = seconds, time
        self.inside_for = 0.0  # without a break
        self.mucosa_for = 0.0  # the part of that in which mucosa was positively seen

    @property
    def doubts(self) -> int:
        """Returns how many times over the patient may have changed."""
        return int(self.seconds // DOUBT_SECONDS)

    def update(self, time: float, inside: bool, mucosa: bool) -> None:
        step, self.time = time - self.time, time
        if inside:
            self.inside_for += step
            self.mucosa_for += step if mucosa else 0.0
            if self.mucosa_for >= BACK_SECONDS:
                self.seconds = 0.0
        else:
            # A stay that was too short to end the absence is a part of it.
            self.seconds += step + (self.inside_for if self.seconds else 0.0)
            self.inside_for = self.mucosa_for = 0.0
