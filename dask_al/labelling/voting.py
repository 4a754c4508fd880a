"""The rules by which a row's new answers join its votes."""

from collections.abc import Callable
from typing import NamedTuple

from dask_al.core.annotations import Annotation, Answer, joined, parts_of
from dask_al.core.votes import Vote


class Conflict(NamedTuple):
    answer: Answer
    why: str
    earlier: Answer | None = None

    def with_places(self) -> str:
        other = f" The first is in {self.earlier.place()}." if self.earlier else ""
        return f"{self.answer.place()}: {self.why}{other}"


def with_answers(
    before: Annotation,
    given: list[Answer],
    is_machine: Callable[[str], bool],
    correct: bool,
    is_recheck: bool,
) -> Annotation | Conflict:
    """A row's annotation after these answers, or why they cannot be stored."""
    labelled = [answer for answer in given if answer.label]  # a label beats a skip
    if not labelled:
        return before if before.votes else _skipped(before, given)
    if conflict := _among_themselves(before.id, labelled, correct):
        return conflict
    votes = list(before.votes)
    for answer in labelled:
        for name in parts_of(answer.labeller):
            spellings = (v.labeller for v in votes if v.labeller.casefold() == name.casefold())
            vote = Vote(own := next(spellings, name), answer.label, is_machine(own))
            if (more := _with_vote(votes, vote, correct, is_recheck)) is None:
                return _against_stored(before, answer)
            votes = more
    is_replaced = correct and before.label != labelled[0].label and not votes[-1].is_machine
    earlier = before.comment if before.votes and not is_replaced else ""
    return Annotation.of(before.id, votes, joined([earlier, *(a.comment for a in labelled)]))


def _with_vote(votes: list[Vote], new: Vote, correct: bool, is_recheck: bool) -> list[Vote] | None:
    """The votes after another one, or None if it conflicts with them."""
    if not votes:
        return [new._replace(settles=correct and bool(new.labeller) and not new.is_machine)]
    label = Annotation.of("", votes, "").label
    own = next((vote for vote in reversed(votes) if vote.labeller == new.labeller), None)
    by_people = [vote for vote in votes if not vote.is_machine]
    # A second look decides, unless another person's word stands against it.
    has_last_word = is_recheck and [v.labeller for v in by_people] in ([""], [new.labeller])
    is_repeated = own is not None and own.label == new.label == label
    if not new.is_machine and (correct or has_last_word):
        if is_repeated and not is_recheck:  # as when a whole sheet is sent again to mend one line
            return votes
        return _settled(votes, new)
    if new.labeller and own is None:
        return _with_new_labeller(votes, new)
    if new.labeller and own and (correct or is_recheck):
        return [new if vote == own else vote for vote in votes]
    if not new.labeller and is_recheck and not by_people:
        return [*votes, new]
    if not new.labeller and is_recheck and new.label == label:
        return _settled(votes, new)
    if new.labeller:
        return votes if new in votes or (own and own.label == new.label) else None
    return votes if new.label == label else None


def _settled(votes: list[Vote], last: Vote) -> list[Vote]:
    """An earlier correction becomes an ordinary vote, unless its labeller has one."""
    voters = {vote.labeller for vote in votes if not vote.settles}
    kept = [v._replace(settles=False) for v in votes if not (v.settles and v.labeller in voters)]
    return [*kept, last._replace(settles=True)]


def _with_new_labeller(votes: list[Vote], new: Vote) -> list[Vote] | None:
    """An answer without a name may be anyone's, so nobody can vote for or against it."""
    if any(vote.settles for vote in votes) or all(vote.labeller for vote in votes):
        return [*votes, new]
    (unnamed,) = (vote for vote in votes if not vote.labeller)
    if unnamed.label != new.label:
        return None
    return [*votes, new] if new.is_machine else [new if v == unnamed else v for v in votes]


def _skipped(before: Annotation, given: list[Answer]) -> Annotation:
    agreeing: list[Annotation | Answer] = [before] if before.status == "skipped" else []
    agreeing += given
    labellers, comments = (a.labeller for a in agreeing), (a.comment for a in agreeing)
    return Annotation(before.id, "skipped", None, joined(labellers), joined(comments))


def _among_themselves(row_id: str, given: list[Answer], correct: bool) -> Conflict | None:
    """Answers may differ only as the votes of different labellers."""
    if len({answer.label for answer in given}) == 1:
        return None
    is_vote = not correct and all(answer.labeller for answer in given)
    firsts: dict[str, Answer] = {}
    for answer in given:
        for name in parts_of(answer.labeller) if is_vote else [""]:
            if (first := firsts.setdefault(name, answer)).label != answer.label:
                against = " against ".join(map(_signed, given))
                why = f"The id {row_id!r} is repeated, with another label: {against}."
                return Conflict(answer, why, first)
    return None


def _against_stored(before: Annotation, answer: Answer) -> Conflict:
    is_plain = not before.stored_votes or any(vote.settles for vote in before.votes)
    stored = _signed(before) if is_plain else " and ".join(map(_signed, before.votes))
    could_vote = not answer.labeller and all(vote.labeller for vote in before.votes)
    vote = "To store this answer as a vote, give its --labeller. " if could_vote else ""
    return Conflict(
        answer,
        f"The id {before.id!r} is already labelled {stored}. {vote}To change it to "
        f"{_signed(answer)}, pass --correct.",
    )


def _signed(answer: Answer | Annotation | Vote) -> str:
    return f"{answer.label!r} by {answer.labeller!r}" if answer.labeller else repr(answer.label)
