"""Shares the rows of an ask among the likeliest rows of a class, exploration and the strategy."""

from collections import Counter
from dataclasses import replace

from dask_al.core.progress import notes
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.strategies.base import Strategy
from dask_al.strategies.search import Exploring, Likeliest

_EXPLORES_EVERY = 8  # rows of a search
_PATIENCE = 25  # rows that follow a hint before its class has a label
_FOLLOWS_EVERY = 4  # rows after those, since the hint may be misleading
_FEWEST_OTHERS = 10  # labels of other classes, unless the finds are even fewer
_MOST_FOLLOWED = 10  # hinted classes in one ask, since each takes a fold


def shares(state: LabelState, learner: Learner, count: int) -> list[tuple[Learner, int]]:
    """Who picks how many of the next `count` rows, in turn.

    A row's turn follows from the number of rows taken so far, so asks of one row share them too.
    """
    turns = range(len(state.taken) + 1, len(state.taken) + count + 1)
    if state.sought and state.is_searching:
        far = sum(turn % _EXPLORES_EVERY == 0 for turn in turns)
        found = [(_likeliest(state, learner, state.sought), count - far)]
        found.append((_with_strategy(learner, Exploring()), far))
    else:
        followed = Counter(_followed_hints(state, learner, turns))
        found = [(_likeliest(state, learner, name), rows) for name, rows in followed.items()]
        found.append((learner, count - followed.total()))
    return [(own, rows) for own, rows in found if rows]


def scoring_learner(state: LabelState, learner: Learner) -> Learner:
    """The one whose scores rank the pool, since it picks most of the next rows."""
    return max(shares(state, learner, _PATIENCE), key=lambda share: share[1])[0]


def warn_of_guidance(state: LabelState, learner: Learner) -> None:
    """Says where the hints or the setting `find` cannot do what the user may expect."""
    if state.sought and not state.is_searching:
        notes.warning(
            f"No label or hint shows what {state.sought!r} looks like, so the strategy chooses the "
            "rows until one turns up. To start sooner, use `dask-al hint`."
        )
    if state.hints and len(state.labelled) == 0 and not learner.strategy.is_draw:
        notes.warning("No label backs this ranking yet. It rests on the hints alone.")


def _followed_hints(state: LabelState, learner: Learner, turns: range) -> list[str]:
    """For each row that follows a hint, its class. Only classes without a label are followed."""
    newest = {hint.label: hint.labels_before for hint in state.hints}
    names = [name for name in newest if name not in state.labelled_classes]
    if not names or learner.strategy.is_draw:
        return []
    tried = len(state.labelled) + len(state.pending) - max(newest[name] for name in names)
    first = max(_PATIENCE * len(names) - max(tried, 0), 0)
    rows = len(turns[:first]) + sum(turn % _FOLLOWS_EVERY == 0 for turn in turns[first:])
    order = [names[(turns[0] - 1 + at) % len(names)] for at in range(_MOST_FOLLOWED)]
    return [order[at % min(len(names), _MOST_FOLLOWED)] for at in range(rows)]


def _likeliest(state: LabelState, learner: Learner, name: str) -> Learner:
    """Other models than the default need some labels of both kinds to rank the ordinary rows."""
    finds = int((state.classes == state.costs.classes.index(name)).sum())
    if finds == 0 or len(state.labelled) - finds < min(finds, _FEWEST_OTHERS):
        learner = learner.with_stand_in(len(state.labelled))
    return _with_strategy(learner, Likeliest(name))


def _with_strategy(learner: Learner, strategy: Strategy) -> Learner:
    """The settings that weigh the user's own strategy do not apply to this one."""
    settings = replace(learner.settings, density_power=None)
    return replace(learner, strategy=strategy, settings=settings, wants_proof=False)
