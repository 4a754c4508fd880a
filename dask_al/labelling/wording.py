"""A pool's status in words."""

from operator import itemgetter
from typing import Any

from dask_al.core.errors import listed

_MOST_COSTS, _MOST_CLASSES = 100, 30  # that are spelt out one by one


def costs_in_words(status: dict[str, Any]) -> str:
    if not status["costs"]:
        return "No costs are set, so all errors cost the same."
    if len(status["costs"]) <= _MOST_COSTS:
        return "\n".join(_cost_in_words(entry) for entry in status["costs"])
    errors = [entry for entry in status["costs"] if entry["truth"] != entry["predicted"]]
    least, most = (pick(errors, key=itemgetter("cost")) for pick in (min, max))
    return (
        f"The {len(errors):,} errors between {len(status['classes']):,} classes cost from "
        f"{least['cost']:.10g} to {most['cost']:.10g}. `dask-al status --json` lists them all.\n"
        f"{_cost_in_words(most)}"
    )


def _cost_in_words(entry: dict[str, Any]) -> str:
    return "Predicting {predicted!r} when the truth is {truth!r} costs {cost:.10g}.".format(**entry)


def classes_in_words(status: dict[str, Any]) -> str:
    counts = status["classes"]
    if len(counts) <= _MOST_CLASSES:
        return ", ".join(f"{name!r}: {count:,}" for name, count in counts.items())
    least, most = min(counts.values()), max(counts.values())
    return f"{len(counts):,} classes with {least:,} to {most:,} labels each"


def budget_in_words(status: dict[str, Any]) -> str:
    spent = f"Labelled and pending rows have cost {status['spent']:,.10g}"
    if status["budget"] is None:
        return f"No budget is set. {spent}."
    return f"{spent} of the budget of {status['budget']:,.10g}."


def settings_in_words(status: dict[str, Any]) -> str:
    stored, auto = status["stored_settings"], status["auto"]
    shown = {"strategy": "auto", "model": "auto", "bandwidth": "auto"} | stored
    shown |= {name: f"auto ({auto[name]})" for name in auto if shown[name] == "auto"}
    pairs = ", ".join(f"{name} {value}" for name, value in shown.items())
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
