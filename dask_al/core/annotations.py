"""A row's annotation: its status, its label, and the votes behind that label."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from dask_al.core.errors import InputError
from dask_al.core.votes import Vote, winner

MOST_LABELS = 1_000_000
SKIP_ANSWERS = ("?", "skip")  # unless a class has that name
CANCELLED = "\0"  # the answer of a cancelled task, which is no possible class name
REJECTED = "\1"  # goes before a class that the answer says the row does not have

Status = Literal["labelled", "tied", "pending", "skipped", "unlabelled"]


class Annotation(NamedTuple):
    id: str
    status: Status
    label: str | None = None
    labeller: str = ""  # all who gave that label; for a pending row, the machine that has it
    comment: str = ""
    stored_votes: tuple[Vote, ...] = ()  # only where the label and the labeller do not say it all

    @classmethod
    def of(cls, row_id: str, votes: Sequence[Vote], comment: str) -> "Annotation":
        label = winner(votes)
        names = joined(vote.labeller for vote in votes if vote.label == label)
        plain = cls(row_id, "tied" if label is None else "labelled", label, names, comment)
        return plain if plain.votes == tuple(votes) else plain._replace(stored_votes=tuple(votes))

    @property
    def votes(self) -> tuple[Vote, ...]:
        if self.stored_votes or self.label is None:
            return self.stored_votes
        return tuple(Vote(name, self.label) for name in parts_of(self.labeller))

    def renamed(self, names: Mapping[str, str]) -> "Annotation":
        """With new names for some classes. Merging two may end a tie."""
        votes = [vote._replace(label=names.get(vote.label, vote.label)) for vote in self.votes]
        return self.of(self.id, votes, self.comment) if votes else self


def parts_of(text: str) -> list[str]:
    """The several names, or comments, in one text."""
    return text.split("; ")


def joined(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(part for text in texts if text for part in parts_of(text)))


class Answer(NamedTuple):
    """A label as someone filled it in. `place()` says where it stands, for a message."""

    id: str
    label: str
    place: Callable[[], str]
    reference: str = ""
    labeller: str = ""
    comment: str = ""
    is_from_table: bool = False  # as opposed to a mapping, which no tool sends a second time


def require_room_for(labels: int) -> None:
    """Raise if a pool cannot hold this many labels."""
    if labels > MOST_LABELS:
        raise InputError(f"A pool holds at most {MOST_LABELS:,} labels.")
