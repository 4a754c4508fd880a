"""A pool's status. Only the trend of its predictions reads rows."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from dask_al.core.annotations import Annotation
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, listed
from dask_al.core.progress import notes
from dask_al.core.settings import AUTO_STRATEGY, SHARED_SETTINGS, Settings
from dask_al.labelling import labellers
from dask_al.models import MODELS
from dask_al.models.auto import auto_choice
from dask_al.store import spending
from dask_al.store.state import State
from dask_al.strategies import STRATEGIES

Trend = list[dict[str, Any]]

_STEPS, _LEAST_STEP = 3, 5  # each step is a tenth of the labels, and at least this many
MOST_JUDGED_LABELS = 2000  # beyond these, four fits would make `status` slow
# The built-in methods' defaults are repeated here, because importing those methods loads numba.
_DEFAULTS = {name: getattr(Settings, name) for name in SHARED_SETTINGS} | {
    "lookahead": 40,
    "regularisation": 1.0,
    "embedding": "auto",
    "dimension": 1.0,
    "reading": "bayes",
    "eta": 0.05,
}
_ASK_AN_AUDIT = (
    "To decide whether to stop, label the rows of `dask-al audit`, and measure the model's cost "
    "with `dask-al evaluate`. Measure it again after more labels, to see what they saved. A model "
    "whose predictions have stopped changing may still be a poor one."
)
_ASK_FOR_RECALL = (
    "Stop searching only when the audit shows the recall that you need. Sheets without a find show "
    "only that the model knows of no more."
)


def counts(state: State) -> dict[str, Any]:
    by_status = Counter(annotation.status for annotation in state.annotations.values())
    by_class = Counter(state.labels.values())
    classes = state.costs.classes if state.costs else sorted({*by_class, *state.hinted_classes})
    return {
        "rows": state.size,
        "labelled": by_status["labelled"],
        "pending": by_status["pending"],
        "skipped": by_status["skipped"],
        "tied": by_status["tied"],
        "unlabelled": state.size - len(state.taken),
        "audit": answer_counts(state.audit.annotations.values()) if state.audit else None,
        "features": len(state.schema.features),
        "classes": {name: by_class[name] for name in classes},
        "costs": _cost_entries(state.costs) if state.costs else [],
        "appended": _latest_append(state),
        "hints": [hint.summary() for hint in state.hints],
        "pending_ids": [
            annotation.id
            for annotation in state.annotations.values()
            if annotation.status == "pending"
        ],
        "recheck_ids": [state.taken[row].id for row in sorted(state.second_looks)],
        **labellers.summary(state),
        "budget": state.budget,
        "spent": spending.spent(state),
        "settings": _DEFAULTS | state.settings,
        "stored_settings": dict(state.settings),
        "auto": {"strategy": AUTO_STRATEGY, "model": _auto_model(state)},
    }


def _cost_entries(costs: Costs) -> list[dict[str, Any]]:
    """Beside a formula, the cost is its mean."""
    entries, position = [], {name: at for at, name in enumerate(costs.classes)}
    for (truth, predicted), cost in costs.pairs().items():
        entries.append(entry := {"truth": truth, "predicted": predicted, "cost": cost})
        if isinstance(cost, str):
            entry |= {
                "cost": float(costs.matrix[position[truth], position[predicted]]),
                "formula": cost,
            }
    return entries


def _latest_append(state: State) -> dict[str, Any] | None:
    if state.append is None:
        return None
    start, drift = state.append
    answered = [row for row, a in state.taken.items() if row >= start and a.label is not None]
    audited = sum(map(state.is_audited, answered))
    labelled = len(answered) - audited
    return {"rows": state.size - start, "labelled": labelled, "audited": audited, "drift": drift}


def answer_counts(audited: Iterable[Annotation]) -> dict[str, int]:
    by_status = Counter(annotation.status for annotation in audited)
    return {
        "rows": by_status.total(),
        "answered": by_status["labelled"],
        "unanswered": by_status["pending"] + by_status["tied"],
        "skipped": by_status["skipped"],
    }


def _auto_model(state: State) -> str:
    """The model that `auto` stands for, with this pool's strategy and labels."""
    strategy, name = state.settings.get("strategy", "auto"), "auto"
    if strategy != "auto":  # importing it takes a moment
        try:
            name = STRATEGIES[strategy].default_model
            name = MODELS[name].bayes_variant or name
        except InputError:
            return "unknown, since the strategy is not installed"
    neighbourhood = state.settings.get("neighbourhood", "gaussian")
    return auto_choice(name, len(state.labels), neighbourhood)


def advice(found: dict[str, Any]) -> dict[str, Any]:
    """The advice to stop, from the `counts`. A model cannot tell what more labels would save."""
    labels = found["labelled"]
    unseen = [name for name, count in found["classes"].items() if count == 0]
    if found["unlabelled"] + found["pending"] == 0:
        return {"advised": True, "reason": "No row is left to label."}
    reason = _ASK_FOR_RECALL if found["search"] else _ASK_AN_AUDIT
    if labels == 0:
        reason = "There are no labels yet."
    elif unseen or len(found["classes"]) < 2:
        reason = f"No label yet is {listed(unseen) or 'of a second class'}."
        if max(found["classes"].values()) == labels:
            reason += f" {_how_rare(labels)}"
    return {"advised": False, "reason": reason}


def recent_trend(found: dict[str, Any], measure: Callable[[list[int]], Trend]) -> Trend:
    """How the predictions changed in each of the last three steps of the labelling.

    It is empty if there are too few or too many labels, or if a class has none.
    """
    labels, classes = found["labelled"], found["classes"].values()
    step = max(labels // 10, _LEAST_STEP)
    is_judged = (_STEPS + 1) * _LEAST_STEP <= labels <= MOST_JUDGED_LABELS
    if is_judged and len(classes) > 1 and all(classes):
        try:
            return measure([labels - back * step for back in range(_STEPS, -1, -1)])
        except InputError as error:
            notes.warning(f"The status has no trend. {error}")
    return []


def _how_rare(labels: int) -> str:
    """Says how rare other classes must be, by Clopper and Pearson's one-sided 95 % interval."""
    percent = math.ceil(1000 * (1 - 0.05 ** (1 / labels))) / 10
    return (
        f"All labels have one class, so the rest probably make up less than {percent:g} % of the "
        "pool. For random labels that would hold with 95 % confidence; for chosen ones it is a "
        "rough guide."
    )
