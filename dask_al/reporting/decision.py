"""The opening of a pool's report: what the model saves, how sure that is, and what to do next."""

from typing import Any, NamedTuple

from dask_al.auditing.audit_wording import baseline_in_words, rounded
from dask_al.core.errors import counted
from dask_al.labelling.wording import advice_in_words
from dask_al.reporting.savings import SavingCurve


class Decision(NamedTuple):
    saving: str
    certainty: str
    next_step: str


def decision(
    status: dict[str, Any], found: dict[str, Any] | None, curve: SavingCurve | None, commonest: str
) -> Decision:
    """`found` is the evaluation, if there is one."""
    unit = "" if status["costs"] else " errors"
    if found is not None:
        return _by_the_audit(found, curve.best_rows if curve else 0, unit)
    if curve is None:
        ask = f"Label the sheet of `dask-al ask`. {advice_in_words(status)}"
        return Decision("There is no model to decide with yet.", "", ask)
    saving = f"The model finds no row that it pays to treat otherwise than as {commonest!r}."
    if curve.best_rows:
        saving = (
            f"The model expects to save {rounded(curve.believed.max())}{unit} by acting on "
            f"{counted(curve.best_rows, 'row')}, compared with treating all as {commonest!r}."
        )
    certainty = "That is only its own belief, which can be far off. Nothing has measured it yet."
    step = "Measure the saving: label the random rows of `dask-al audit`."
    if status["audit"]:
        step = "Answer the audit. `dask-al audit --unanswered` gives its sheet again."
    return Decision(saving, certainty, step)


def _by_the_audit(found: dict[str, Any], best_rows: int, unit: str) -> Decision:
    estimate, low, high = (
        found["saving"][key] * found["rows"] for key in ("estimate", "low", "high")
    )
    amount = (
        f"saves about {rounded(estimate)}" if estimate >= 0 else f"loses about {rounded(-estimate)}"
    )
    saving = (
        f"On the {found['rows']:,} rows that it has not learnt from, the model {amount}{unit}, "
        f"compared with {baseline_in_words(found)}."
    )
    certainty = (
        f"By {counted(found['audit']['answered'], 'audit answer')}, the saving lies between "
        f"{rounded(low)} and {rounded(high)} with 95 % confidence."
    )
    more_labels = (
        "Improve the model with more sheets of `dask-al ask`, which keeps the audit valid."
    )
    if low > 0:
        certainty += " So the model is of use."
        listing = f" --top {best_rows}" if best_rows else ""
        step = f"Act on its predictions. `dask-al predict{listing}` lists the rows."
    elif high <= 0:
        certainty += " So the model is of no use yet."
        step = more_labels
    elif estimate > 0 and (more := found["labels_to_halve"]):
        certainty += " So it may also be a loss."
        step = (
            f"Make sure with a larger audit. About {counted(more, 'more label')} from `dask-al "
            "audit` would halve the doubt about the model's cost."
        )
    else:
        certainty += " So no saving is shown."
        step = more_labels
    return Decision(saving, certainty, step)
