"""The report on a pool: the decision that it supports, its audit, its labels, and a map."""

import logging
import math
from typing import Any

import numpy as np

from dask_al.api.project import Project
from dask_al.auditing import audit_wording
from dask_al.auditing.evaluating import evaluate
from dask_al.auditing.search_wording import search_in_words
from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, sampled
from dask_al.core.pool import Block
from dask_al.core.progress import held_notes, notes
from dask_al.core.settings import Settings
from dask_al.engine.stored_pool import StoredPool
from dask_al.inference.fitting import fitted_for_pass, with_commonest
from dask_al.inference.table_predictor import TablePredictor
from dask_al.labelling import stability, wording
from dask_al.labelling.label_states import label_state_of
from dask_al.labelling.status import MOST_JUDGED_LABELS
from dask_al.reporting.decision import decision
from dask_al.reporting.drivers import drivers_figure, importances
from dask_al.reporting.finds import finds_figure
from dask_al.reporting.pool_figures import map_figure, principal_components, progress_figure
from dask_al.reporting.rendering import house_style, render
from dask_al.reporting.savings import saving_curve, saving_figure
from dask_al.reporting.views import PageTable
from dask_al.storage.folder import Folder
from dask_al.store.state import State

_COUNTS = ("rows", "labelled", "pending", "skipped", "unlabelled")
_MAX_POINTS, _MIN_STEP = 10, 5  # of the curve of changed predictions
_MAX_MARKS = 400  # of labels on the map; more would hide the rows and each other


def pool_page(folder: Folder) -> str:
    with State(folder).reading() as state, house_style():
        status, pool = Project(state).status(advice=False), StoredPool(state)
        label_state = label_state_of(state, Settings.of({}, state.settings))
        model, warnings = _model(state, pool)
        sample = stability.fixed_sample(pool)
        counts = {name: status[name] for name in _COUNTS}
        if status["tied"]:
            counts["tied"] = status["tied"]
        if status["audit"]:
            counts["audit"] = status["audit"]["rows"]
        return render(
            "pool.html",
            title=state.folder.name,
            warnings=warnings,
            counts=PageTable(list(counts), [[f"{count:,}" for count in counts.values()]], 0),
            advice=wording.advice_in_words(status),
            appended=wording.append_in_words(status),
            costs=wording.costs_in_words(status),
            lines=[wording.budget_in_words(status), wording.settings_in_words(status)],
            agreement=wording.agreement_in_words(status),
            labellers=_labellers(status),
            hints=wording.hints_in_words(status),
            **_decision_parts(state, status, pool, model, sample),
            **_label_parts(state, status, pool, model, sample, label_state.costs.classes),
        )


def _labellers(status: dict[str, Any]) -> PageTable | None:
    lines = []
    for name, own in status["labellers"].items():
        who = [wording.labeller_in_words(name, own["machine"])]
        who += [f"{own[count]:,}" for count in ("answers", "overruled")]
        for truth, share in own["errors"].items():
            lines.append([*who, truth, f"{share['rows']:,}", wording.share_in_words(share)])
            who = ["", "", ""]
        if not own["errors"]:
            lines.append([*who, "", "0", ""])
    header = ["labeller", "answers", "overruled", "true class", "checked by chance", "wrong"]
    return PageTable(header, lines, 1) if wording.labellers_in_words(status) else None


def _model(state: State, pool: StoredPool) -> tuple[TablePredictor | None, list[str]]:
    """The model if there can be one, and the warnings about it."""
    if not (state.labels or state.hints):
        return None, []
    try:
        with held_notes() as said:
            model = with_commonest(fitted_for_pass(state, pool, {}), pool)
    except InputError as error:  # as when fitting would take too long
        notes.warning(message := f"The report leaves out some predictions. {error}")
        return None, [message]
    return model, [text for level, text in said if level >= logging.WARNING]


def _decision_parts(
    state: State,
    status: dict[str, Any],
    pool: StoredPool,
    model: TablePredictor | None,
    sample: Block,
) -> dict[str, Any]:
    found, curve, commonest, drivers = None, None, "", {}
    if model and status["audit"] and status["audit"]["answered"]:
        found = evaluate(state, pool, {}, model=model)
    if model and model.commonest is not None and model.predictor.unseen is None:
        curve = saving_curve(state, pool, model.predictor, model.commonest)
        commonest = model.predictor.costs.classes[model.commonest]
        drivers = importances(state.schema, model.predictor, sample)
    return {
        "decision": decision(status, found, curve, commonest),
        "saving": curve and saving_figure(curve),
        "commonest": repr(commonest),
        "drivers": drivers and drivers_figure(drivers),
        "audit": found and _audit(found),
    }


def _audit(found: dict[str, Any]) -> dict[str, Any]:
    costs, classes = audit_wording.cost_table(found), audit_wording.class_table(found)
    return {
        "introduction": audit_wording.introduction(found),
        "conclusions": audit_wording.conclusions(found),
        "doubts": audit_wording.doubts_about(found),
        "tables": [PageTable(table[0], table[1:], 1) for table in (costs, classes)],
    }


def _label_parts(
    state: State,
    status: dict[str, Any],
    pool: StoredPool,
    model: TablePredictor | None,
    sample: Block,
    classes: tuple[str, ...],
) -> dict[str, Any]:
    names, rows = list(classes), stability.rows_as_labelled(state)
    position = {name: index for index, name in enumerate(names)}
    answers = np.array([position[state.labels[row]] for row in rows], np.int64)
    predicted = model.predictor.predict(sample) if model else None
    project, explained = principal_components(sample.features)

    def projected(wanted: Ints) -> Floats:
        return project(pool.take(np.sort(wanted)).features_of(wanted))

    marks = _marked(answers, len(names))
    marked = projected(np.array(rows, np.int64)[marks]), answers[marks]
    pending = projected(np.array(state.rows_that_are("pending")[-_MAX_MARKS:], np.int64))
    by_class = [
        [
            name,
            f"{np.sum(answers == at):,}",
            "" if predicted is None else f"{100 * np.mean(predicted == at):.1f} %",
        ]
        for at, name in enumerate(names)
    ]
    searches = status["search"].items()
    finds = [finds_figure(name, answers == position[name], search) for name, search in searches]
    trend = _trend(state, pool, rows) if model else []
    return {
        "classes": PageTable(["class", "labels", "predicted for"], by_class, 1),
        "searches": list(zip(search_in_words(status), finds, strict=True)),
        "progress": progress_figure(answers, names, trend) if rows else None,
        "map": map_figure(project(sample.features), predicted, marked, pending, names),
        "sample": len(sample.rows),
        "explained": explained,
        "marks": len(marks) if len(marks) < len(rows) else None,
    }


def _marked(answers: Ints, classes: int) -> Ints:
    """The positions of the labels on the map. Each class may have as many as any other."""
    if len(answers) <= _MAX_MARKS:
        return np.arange(len(answers))
    members = [np.flatnonzero(answers == index) for index in range(classes)]
    each = max(_MAX_MARKS // classes, 1)
    return np.concatenate([own[sampled(digest("marks"), len(own), each)] for own in members])


def _trend(state: State, pool: StoredPool, rows: list[int]) -> list[dict[str, Any]]:
    """How the sample's predictions changed as labels were added."""
    if not 0 < len(rows) <= MOST_JUDGED_LABELS:
        return []
    step = max(math.ceil(len(rows) / _MAX_POINTS), _MIN_STEP)
    try:
        return stability.trend(state, pool, rows, list(range(len(rows), 0, -step))[::-1])
    except InputError as error:
        notes.warning(f"The report leaves out some predictions. {error}")
        return []
