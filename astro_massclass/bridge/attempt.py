"""One try at a table. All that the panel says of a table is derived from its attempts."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from .delivery import Delivery
from .result import Result, next_number
from .settings import Fault, TableSettings


class Job(Enum):
    """What an attempt begins with. Each goes on to classify the table and to send it."""

    CLASSIFY = auto()
    FETCH = auto()
    FETCH_GALAXY = auto()


class CancelledError(Exception):
    """The user has cancelled the work. It is no MassclassError, so nothing takes it for an archive's failure."""


@dataclass(frozen=True)
class Stage:
    """How far the work is. `total` is 0 while its length is unknown."""

    step: str
    done: int = 0
    total: int = 0


@dataclass(frozen=True)
class Outcome:
    """How an attempt ended. One that was cancelled has no faults either."""

    faults: tuple[Fault, ...] = ()


@dataclass(eq=False)
class Attempt:
    """A job with its settings. `result`, `delivery` and `outcome` are each set once, as far as the work gets."""

    job: Job
    settings: TableSettings
    step: Stage = Stage("Waiting")
    result: Result | None = None
    delivery: Delivery | None = None
    outcome: Outcome | None = None
    number: int = field(default_factory=next_number)

    @property
    def is_running(self) -> bool:
        """Whether it has yet to end."""
        return self.outcome is None

    @property
    def faults(self) -> tuple[Fault, ...]:
        """Why it failed, if it did."""
        return self.outcome.faults if self.outcome else ()

    def check(self) -> None:
        """End the work if it was cancelled."""
        if not self.is_running:
            raise CancelledError

    def report(self, step: str, done: int = 0, total: int = 0) -> None:
        """Note the progress, or end the work if it was cancelled."""
        self.check()
        self.step = Stage(step, done, total)
