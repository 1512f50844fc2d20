"""How far a pre-training run has come, in steps or in time, and the learning rate that follows from it."""

import math
from dataclasses import dataclass

WARM_UP = 0.05  # of the run,
WARM_UP_STEPS = 2000  # or the paper's number of steps if that is sooner


@dataclass
class Schedule:
    """The run ends at whichever of its limits comes first. The rate reaches zero just then."""

    max_steps: int | None
    max_seconds: float | None
    earlier_steps: int = 0  # those of finished runs that this one builds on
    steps: int = 0
    seconds: float = 0.0

    def done(self, ahead: float = 0.0) -> float:
        """From 0 to 1, now or some steps `ahead`."""
        by_steps = 0.0 if self.max_steps is None else (self.steps + ahead) / self.max_steps if self.max_steps else 1.0
        by_time = 0.0 if self.max_seconds is None else self.seconds / self.max_seconds
        return min(1.0, max(by_steps, by_time))

    def rate(self) -> float:
        """The share of the full rate for the coming step: a linear rise, then a cosine's fall."""
        done = self.done(ahead=0.5)
        rise = min(1.0, max(done / WARM_UP, (self.steps + 1) / WARM_UP_STEPS))
        return rise * (1 + math.cos(math.pi * done)) / 2
