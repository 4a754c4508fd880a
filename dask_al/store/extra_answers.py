"""What a pool must remember of the answers that it asks for beyond one for each row."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class ExtraAnswers:
    """A number for some rows, under each name. The names are part of the stored format."""

    awaited: Counter[int] = field(default_factory=Counter)  # rechecks that are handed out
    overlap: Counter[int] = field(default_factory=Counter)  # rows on a second labeller's sheet
    paid: Counter[int] = field(default_factory=Counter)  # answered rechecks, and failed calls
    declined: Counter[int] = field(default_factory=Counter)  # rechecks that were skipped
    # Why a label was rechecked: for the model's doubts, or in the random draw with this number.
    suspected: Counter[int] = field(default_factory=Counter)
    drawn: Counter[int] = field(default_factory=Counter)

    @property
    def charged(self) -> Counter[int]:
        """How often each row's price counts against the budget, apart from its first answer."""
        return self.awaited + self.overlap + self.paid
