"""An audit and its evaluation in words and tables."""

import math
from typing import Any

from dask_al.core.errors import counted, listed

TextTable = list[list[str]]  # its first row is the header

_FINDS_INTRODUCTION = (
    "The recall above is the model's. The recall of a search is the share of a class's rows that "
    "have been found by labelling them, in the audit too:"
)


def evaluation_in_words(found: dict[str, Any]) -> str:
    tables = (_aligned(table) for table in (cost_table(found), class_table(found)))
    finds = [_FINDS_INTRODUCTION, _aligned(_finds_table(found))]
    return "\n\n".join([introduction(found), *tables, " ".join(conclusions(found)), *finds])


def introduction(found: dict[str, Any]) -> str:
    part = "" if found["where"] is None else f" and meet the condition {found['where']}"
    return (
        f"The model {found['model']}, fitted on {counted(found['labels'], 'label')}, as judged by "
        f"{counted(found['audit']['answered'], 'audit answer')}. The figures are for the "
        f"{found['rows']:,} rows that train nothing{part}, with 95 % intervals. {_by_whom(found)}"
    )


def _by_whom(found: dict[str, Any]) -> str:
    names = [
        f"{'the machine ' * own['machine']}{repr(own['name']) if own['name'] else 'unnamed people'}"
        f" ({own['answers']:,})"
        for own in found["labellers"]
    ]
    return f"The answers are from {', '.join(names)}."


def cost_table(found: dict[str, Any]) -> TextTable:
    constant, rows = found["constant"], found["rows"]
    name = constant["class"]
    baseline = "By the costs alone" if name is None else f"Always {name!r}"
    lines = {
        "The model": found["cost"],
        baseline: constant["cost"],
        "The model saves": found["saving"],
    }
    body = [[name, _amount(value, 1), _amount(value, rows)] for name, value in lines.items()]
    return [["Cost", "for each row", "in total"], *body]


def class_table(found: dict[str, Any]) -> TextTable:
    names = ("share", "precision", "recall")
    body = [
        [name, f"{figures['predicted']:,}", *(_percentage(figures[key]) for key in names)]
        for name, figures in found["classes"].items()
    ]
    return [["Class", "predicted rows", *names], *body]


def _finds_table(found: dict[str, Any]) -> TextTable:
    body = [
        [name, f"{figures['count']:,}", recall_in_words(figures["recall"])]
        for name, figures in found["found"].items()
    ]
    return [["Class", "found", "recall of the search"], *body]


def baseline_in_words(found: dict[str, Any]) -> str:
    if (name := found["constant"]["class"]) is None:
        return "the best rule that sees only a row's costs"
    return f"always predicting {name!r}"


def conclusions(found: dict[str, Any]) -> list[str]:
    saving, constant = found["saving"], baseline_in_words(found)
    if saving["low"] > 0:
        verdict = f"The model costs less than {constant}."
    elif saving["high"] < 0:
        verdict = f"The model costs more than {constant}."
    else:
        verdict = f"The audit does not show that the model costs less than {constant}."
    if not (more := found["labels_to_halve"]):
        return [verdict]
    return [verdict, f"About {counted(more, 'more audit label')} would halve the cost's interval."]


def doubts_about(found: dict[str, Any]) -> list[str]:
    """What could bias the figures, and what was done about it."""
    doubts, audit = [], found["audit"]
    if audit["answered"] < audit["rows"]:
        doubts.append(
            f"The audit's rows are not all answered ({audit['unanswered']:,} unanswered, "
            f"{audit['skipped']:,} skipped). The estimates take those to be like the others, and "
            "the intervals allow for any answer. If they are missing by chance alone, a row costs "
            f"{_amount(found['cost_if_missing_at_random'], 1)}."
        )
    if machines := [own["name"] for own in found["labellers"] if own["machine"]]:
        doubts.append(
            f"These figures take the answers of a machine, {listed(machines)}, for the truth. They "
            "measure agreement with it, and show none of the errors that the model shares with it."
        )
    if found["rows_not_covered"]:
        doubts.append(
            f"The figures leave out {counted(found['rows_not_covered'], 'row')} that the audit "
            "could not draw, such as appended, pending or skipped rows. A top-up covers those "
            "that are free by then."
        )
    return doubts


def _amount(value: dict[str, float], times: int) -> str:
    return "{} ({} to {})".format(
        *(rounded(times * value[key]) for key in ("estimate", "low", "high"))
    )


def rounded(amount: float) -> str:
    """To three digits, as in 436,000."""
    return f"{float(f'{amount:.3g}'):,.15g}"


def recall_in_words(recall: dict[str, Any]) -> str:
    """The ends are rounded outwards, so that they never seem to show a target that they miss."""
    low, high = math.floor(1000 * recall["low"]), math.ceil(1000 * recall["high"])
    return _percentage(recall | {"low": low / 1000, "high": high / 1000})


def _percentage(value: dict[str, float | None]) -> str:
    if value["low"] is None:
        return "undefined"
    estimate, low, high = (
        "unknown" if share is None else f"{100 * share:.3g}"
        for share in (value["estimate"], value["low"], value["high"])
    )
    return f"{estimate}{'' if value['estimate'] is None else ' %'} ({low} to {high} %)"


def _aligned(table: TextTable) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in table)
