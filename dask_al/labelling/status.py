"""A pool's status. Only the advice to stop reads rows, and only once there are labels enough."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from dask_al.core.errors import InputError, listed
from dask_al.core.settings import AUTO_STRATEGY, RELEASED_DEFAULTS
from dask_al.models import MODELS
from dask_al.models.auto import auto_choice
from dask_al.store import spending
from dask_al.store.state import State
from dask_al.strategies import STRATEGIES

Trend = list[dict[str, Any]]

_STEPS, _LEAST_STEP = 3, 5  # each step is a tenth of the labels, and at least this many
_STABLE = 0.005  # what a step may save, as a fraction of the best constant prediction's cost
MOST_JUDGED_LABELS = 2000  # beyond these, four fits would make `status` slow


def counts(state: State) -> dict[str, Any]:
    by_status = Counter(annotation.status for annotation in state.annotations.values())
    by_class = Counter(state.labels.values())
    classes = state.costs.classes if state.costs else sorted(by_class)
    pairs = state.costs.pairs() if state.costs else {}
    return {
        "rows": state.size,
        "labelled": by_status["labelled"],
        "pending": by_status["pending"],
        "skipped": by_status["skipped"],
        "unlabelled": state.size - len(state.taken),
        "audit": audit_counts(state),
        "features": len(state.schema.features),
        "classes": {name: by_class[name] for name in classes},
        "costs": [{"truth": t, "predicted": p, "cost": cost} for (t, p), cost in pairs.items()],
        "pending_ids": [
            annotation.id
            for annotation in state.annotations.values()
            if annotation.status == "pending"
        ],
        "budget": state.budget,
        "spent": spending.spent(state),
        "settings": _all_settings(state.settings),
        "stored_settings": dict(state.settings),
        "auto": {"strategy": AUTO_STRATEGY, "model": _auto_model(state)},
    }


def audit_counts(state: State) -> dict[str, int] | None:
    if state.audit is None:
        return None
    by_status = Counter(annotation.status for annotation in state.audit.annotations.values())
    return {
        "rows": by_status.total(),
        "answered": by_status["labelled"],
        "unanswered": by_status["pending"],
        "skipped": by_status["skipped"],
    }


def _all_settings(stored: dict[str, Any]) -> dict[str, Any]:
    lookahead = {"budget": stored["lookahead"]} if "lookahead" in stored else {}
    return RELEASED_DEFAULTS | stored | lookahead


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


def advice(found: dict[str, Any], measure: Callable[[list[int]], Trend]) -> dict[str, Any]:
    """The advice to stop, from the `counts` and a function that measures the predictions' trend."""
    labels, trend = found["labelled"], list[dict[str, Any]]()
    unseen = [name for name, count in found["classes"].items() if count == 0]
    step = max(labels // 10, _LEAST_STEP)
    if labels == 0:
        stop, reason = False, "There are no labels yet."
    elif unseen or len(found["classes"]) < 2:
        stop, reason = False, f"No label yet is {listed(unseen) or 'of a second class'}."
        if max(found["classes"].values()) == labels:
            reason += f" {_how_rare(labels)}"
    elif found["unlabelled"] + found["pending"] == 0:
        stop, reason = True, "No row is left to label."
    elif not (_STEPS + 1) * _LEAST_STEP <= labels <= MOST_JUDGED_LABELS:
        span = f"{(_STEPS + 1) * _LEAST_STEP} to {MOST_JUDGED_LABELS:,}"
        stop, reason = (
            False,
            f"Whether more labels still lower the cost is judged with {span} labels.",
        )
    else:
        try:
            trend = measure([labels - back * step for back in range(_STEPS, -1, -1)])
            stop, reason = _judged(trend, step, found["rows"])
        except InputError as error:
            stop, reason = False, f"The model cannot be fitted: {error}"
    return {"advised": stop, "reason": reason, "trend": trend}


def _how_rare(labels: int) -> str:
    """The upper end of Clopper and Pearson's one-sided 95 % interval, after no case was found."""
    percent = math.ceil(1000 * (1 - 0.05 ** (1 / labels))) / 10
    return (
        f"All labels have one class, so the rest probably make up less than {percent:g} % of the "
        "pool. For random labels that would hold with 95 % confidence; for chosen ones it is a "
        "rough guide."
    )


def _judged(trend: Trend, step: int, rows: int) -> tuple[bool, str]:
    saved = [point["saved"] for point in trend]
    limit = _STABLE * trend[-1]["avoidable"]
    each = float(f"{rows * sum(saved) / len(saved) / step:.2g}")
    savings = (
        f"By the model's own belief, {len(trend)} sets of {step} labels lower the cost of a row by "
        f"{', '.join(f'{value:.2g}' for value in saved)}, so a label saves about {each:,.15g} in "
        "the whole pool."
    )
    if trend[-1]["classes"] < 2:
        return False, f"{savings} But the model still predicts one class for every row."
    yardstick = f"{limit:.2g}, which is {100 * _STABLE:g} % of a constant prediction's cost"
    if max(saved) > limit:
        return False, f"{savings} The cost has settled once no set saves more than {yardstick}."
    return True, f"{savings} No set saves more than {yardstick}, so the cost has settled."
