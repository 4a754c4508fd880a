"""How far a search has come, in words."""

from typing import Any

from dask_al.auditing.audit_wording import recall_in_words
from dask_al.core.errors import counted
from dask_al.store.audit import MOST_AUDIT_ROWS


def search_in_words(status: dict[str, Any]) -> list[str]:
    """A paragraph for each class that was searched for."""
    return [
        "\n".join([_progress(name, search), *_verdict(search, status)])
        for name, search in status["search"].items()
    ]


def _progress(name: str, search: dict[str, Any]) -> str:
    found, recall = f"Found {counted(search['count'], 'row')} of {name!r}.", search["recall"]
    if recall["estimate"] is None:
        return f"{found} Only an audit can tell how many are left."
    words = f"{found} By the audit, the recall is {recall_in_words(recall)}."
    if outside := search["rows_not_covered"]:
        rows = counted(outside, "row")
        words += f" Its low end counts as missed the {rows} that the audit could not draw."
    return words


def _verdict(search: dict[str, Any], status: dict[str, Any]) -> list[str]:
    goal, needed = f"recall of {100 * search['target']:.10g} %", search["audit_labels"]
    if search["shown"]:
        return [f"A {goal} is shown."]
    if search["count"] == 0:
        return []
    sentences, audit = [f"A {goal} is not shown."], status["audit"] or {}
    if needed is None:
        unanswered = status["pending"] + status["skipped"] + status["tied"]
        unanswered += audit.get("skipped", 0)
        return [
            *sentences,
            f"No audit can show it until more of the {unanswered:,} pending and skipped rows have "
            "a label, since each of them might be a find.",
        ]
    if (search["recall"]["estimate"] or 1) < search["target"]:
        sentences[0] += " The audit suggests that too many are left, so search on first."
    waiting = audit.get("unanswered", 0)
    among = f", counting the {waiting:,} that are unanswered" if waiting else ""
    more = counted(needed, "more audit label" if audit else "audit label")
    sentences.append(f"Showing it would take {more}{among}, if none of them is a find.")
    if needed + audit.get("rows", 0) - waiting > MOST_AUDIT_ROWS:
        sentences.append(f"That is past an audit's limit of {MOST_AUDIT_ROWS:,} rows.")
    return sentences
