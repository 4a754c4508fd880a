"""A pool's status in words."""

from typing import Any

from dask_al.core.errors import listed


def costs_in_words(status: dict[str, Any]) -> str:
    if not status["costs"]:
        return "No costs are set, so all errors cost the same."
    return "\n".join(
        "Predicting {predicted!r} when the truth is {truth!r} costs {cost:.10g}.".format(**entry)
        for entry in status["costs"]
    )


def classes_in_words(status: dict[str, Any]) -> str:
    return ", ".join(f"{name!r}: {count:,}" for name, count in status["classes"].items())


def status_in_words(status: dict[str, Any]) -> str:
    names = ("rows", "labelled", "pending", "skipped", "unlabelled", "features")
    lines = [f"{name:<11}{status[name]:>13,}" for name in names]
    details = {
        "labelled": classes_in_words(status),
        "pending": listed(status["pending_ids"]),
    }
    lines = [
        f"{line}  {details.get(name, '')}".rstrip() for name, line in zip(names, lines, strict=True)
    ]
    return "\n".join([*lines, costs_in_words(status)])
