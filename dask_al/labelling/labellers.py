"""What a pool's votes show of its labellers: how often they agree, and how often each errs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dask_al.core.annotations import Annotation, parts_of
from dask_al.core.votes import FallibleVotes, Vote, is_confirmed
from dask_al.store.state import State


def fallible_votes(
    state: State, classes: Sequence[str], of_all: bool = False
) -> FallibleVotes | None:
    """The votes of machines, and of the people whom other votes have contradicted.

    Anyone else is taken to be right, unless this is `of_all` labellers.
    """
    fallible = _fallible_labellers(state)
    if not (fallible or of_all):
        return None
    position = {name: index for index, name in enumerate(classes)}
    found, sure = [], []
    for row in sorted(state.labels):
        votes = state.annotations[row].votes
        doubted = [v for v in votes if not v.settles and (of_all or v.labeller in fallible)]
        found += [(row, v.labeller, position[v.label]) for v in doubted if v.label in position]
        if len(doubted) < len(votes) or is_confirmed(votes):
            sure.append(row)
    if not found:
        return None
    rows, names, answers = zip(*found, strict=True)
    numbers = {name: index for index, name in enumerate(sorted(set(names)))}
    labellers = np.array([numbers[name] for name in names])
    return FallibleVotes(np.array(rows), labellers, np.array(answers), np.array(sure, np.int64))


def _fallible_labellers(state: State) -> set[str]:
    names, extra = set(+state.machine_votes), state.extra
    for row, annotation in state.annotations.items():
        # A correction that nobody asked for says nothing of how many labels were looked at.
        is_rechecked = row in extra.suspected or row in extra.drawn
        if annotation.stored_votes and (is_rechecked or _has_two_voters(annotation)):
            names.update(vote.labeller for vote, _, error in _judged(annotation) if error)
    return names


def summary(state: State) -> dict[str, Any]:
    """The entries `labellers` and `agreement` of the status."""
    answers, agreed = Counter[str](), list[bool]()
    errors = defaultdict[str, dict[str, list[float]]](dict)
    answered = (a for a in state.taken.values() if a.label or a.stored_votes)
    for (names, votes), rows in Counter((a.labeller, a.stored_votes) for a in answered).items():
        answers.update(dict.fromkeys([v.labeller for v in votes] or parts_of(names), rows))
    overruled = Counter(
        vote.labeller
        for annotation in state.taken.values()
        for vote in annotation.stored_votes
        if annotation.label not in (None, vote.label)
    )
    for annotation in _fair_sample(state):
        agreed.append(len({vote.label for vote in annotation.votes}) == 1)
        for vote, truth, error in _judged(annotation):
            errors[vote.labeller].setdefault(truth, []).append(error)
    labellers = {
        name: {
            "machine": state.machine_votes[name] > 0,
            "answers": answers[name],
            "overruled": overruled[name],
            "errors": {truth: _share(own) for truth, own in sorted(errors[name].items())},
        }
        for name in sorted(answers)
    }
    return {"labellers": labellers, "agreement": _share(agreed) if agreed else None}


def answers_by_labeller(state: State, annotations: Sequence[Annotation]) -> list[dict[str, Any]]:
    """Whose answers the labels of these rows are. An outranked vote does not count."""
    counts = Counter[str]()
    for annotation in (own for own in annotations if own.label):
        rank = max(vote.rank for vote in annotation.votes)
        deciding = (v for v in annotation.votes if (v.rank, v.label) == (rank, annotation.label))
        counts.update(vote.labeller for vote in deciding)
    return [
        {"name": name, "machine": state.machine_votes[name] > 0, "answers": count}
        for name, count in sorted(counts.items())
    ]


def _fair_sample(state: State) -> Iterator[Annotation]:
    """The rows that were looked at twice, but not because their labels seemed wrong."""
    extra = state.extra
    unfinished = {extra.drawn[row] for row in extra.awaited if row in extra.drawn}
    for row, annotation in state.taken.items():
        if len(annotation.stored_votes or parts_of(annotation.labeller)) < 2:
            continue
        if row in extra.suspected:
            is_fair = row in extra.drawn and extra.drawn[row] not in unfinished
        else:
            is_fair = row in extra.drawn or _has_two_voters(annotation)
        if is_fair and annotation.votes:
            yield annotation


def _has_two_voters(annotation: Annotation) -> bool:
    return sum(not vote.settles for vote in annotation.votes) > 1


def _judged(annotation: Annotation) -> Iterator[tuple[Vote, str, float]]:
    """The votes that a peer or a superior has checked, each with the true class and its error.

    A vote in a tie is half an error, on the class that it went against.
    """
    votes = annotation.votes
    rank = max(vote.rank for vote in votes)
    deciding = [vote for vote in votes if vote.rank == rank]
    if annotation.label is None:
        for vote in deciding:
            yield vote, min(v.label for v in deciding if v.label != vote.label), 0.5
        return
    for vote in votes:
        if vote.rank < rank or len(deciding) > 1:
            yield vote, annotation.label, float(vote.label != annotation.label)


def _share(values: Sequence[float]) -> dict[str, Any]:
    """The mean, with Clopper and Pearson's 95 % interval. A half may be either 0 or 1."""
    from scipy.special import betaincinv

    rows, fewest, most = len(values), values.count(1), len(values) - values.count(0)
    return {
        "rows": rows,
        "estimate": sum(values) / rows,
        "low": float(betaincinv(fewest, rows - fewest + 1, 0.025)) if fewest else 0.0,
        "high": float(betaincinv(most + 1, rows - most, 0.975)) if most < rows else 1.0,
    }
