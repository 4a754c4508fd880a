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


def budget_in_words(status: dict[str, Any]) -> str:
    spent = f"Labelled and pending rows have cost {status['spent']:,.10g}"
    if status["budget"] is None:
        return f"No budget is set. {spent}."
    return f"{spent} of the budget of {status['budget']:,.10g}."


def settings_in_words(status: dict[str, Any]) -> str:
    stored, auto = status["stored_settings"], status["auto"]
    shown = {"strategy": f"auto ({auto['strategy']})", "model": "auto", "bandwidth": "auto"}
    if stored.get("strategy", "auto") == "auto":
        shown["model"] = f"auto ({auto['model']})"
    pairs = ", ".join(f"{name} {value}" for name, value in (shown | stored).items())
    return f"Settings: {pairs}; all others as by default."


def advice_in_words(status: dict[str, Any]) -> str:
    verdict = "You could stop." if status["stop"]["advised"] else "No sign yet that you could stop."
    return f"{verdict} {status['stop']['reason']}"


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
    parts = (costs_in_words, budget_in_words, settings_in_words, advice_in_words)
    return "\n".join([*lines, *(part(status) for part in parts)])
