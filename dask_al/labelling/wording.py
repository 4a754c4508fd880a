"""A pool's status in words."""

import math
from operator import itemgetter
from typing import Any

from dask_al.core.classes import as_text
from dask_al.core.errors import counted, listed
from dask_al.labelling.status import advice
from dask_al.sheets.formulas import csv_line, escaped

_OTHERS = ("pending", "skipped", "tied")
_MOST_TABULATED, _MOST_CLASSES = 12, 30  # classes whose costs and labels are spelt out


def costs_in_words(status: dict[str, Any]) -> str:
    if not status["costs"]:
        return "No costs are set, so all errors cost the same."
    if len(status["classes"]) == 2:
        return "\n".join(_cost_in_words(entry) for entry in status["costs"])
    if len(status["classes"]) <= _MOST_TABULATED:
        return costs_as_table(status)
    errors = [entry for entry in status["costs"] if entry["truth"] != entry["predicted"]]
    least, most = (pick(errors, key=itemgetter("cost")) for pick in (min, max))
    return (
        f"The {len(errors):,} errors between {len(status['classes']):,} classes cost from "
        f"{least['cost']:.10g} to {most['cost']:.10g}. `dask-al costs` lists them all.\n"
        f"{_cost_in_words(most)}"
    )


def costs_as_table(status: dict[str, Any]) -> str:
    """A cost file, under a title that says how to read it."""
    names = list(status["classes"])
    costs = {(e["truth"], e["predicted"]): e.get("formula", e["cost"]) for e in status["costs"]}
    misses = {truth: cost for (truth, _), cost in costs.items()}
    if all(t != p and cost == misses[t] for (t, p), cost in costs.items()):
        title = "Missing a class costs the same whatever is predicted in its place:"
        rows = [["truth", "cost"], *([name, as_text(misses[name])] for name in names)]
    else:
        title = "Each row is a true class and each column a prediction:"
        body = ([t, *(as_text(costs.get((t, p), 0)) for p in names)] for t in names)
        rows = [["truth", *names], *body]
    if len(names) == 2:
        title = (
            f"{escaped(costs_in_words(status))}\nAs a cost file, in which only the table counts:"
        )
    return "\n".join([title, *_aligned_csv(rows)])


def _aligned_csv(rows: list[list[str]]) -> list[str]:
    lines = [csv_line(row).removesuffix("\n") for row in rows]
    if any('"' in line for line in lines):  # a quote must start its cell
        return lines
    cells = [line.split(",") for line in lines]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    return [
        f"{row[0]},".ljust(first + 2) + ", ".join(map(str.rjust, row[1:], others)) for row in cells
    ]


def _cost_in_words(entry: dict[str, Any]) -> str:
    cost = "{formula}, which is {cost:.7g} on average" if "formula" in entry else "{cost:.10g}"
    return f"Predicting {{predicted!r}} when the truth is {{truth!r}} costs {cost}.".format(**entry)


def classes_in_words(status: dict[str, Any]) -> str:
    counts = status["classes"]
    if len(counts) <= _MOST_CLASSES:
        return ", ".join(f"{name!r}: {count:,}" for name, count in counts.items())
    least, most = min(counts.values()), max(counts.values())
    return f"{len(counts):,} classes with {least:,} to {most:,} labels each"


def budget_in_words(status: dict[str, Any]) -> str:
    rows = "Labelled, pending and audit rows" if status["audit"] else "Labelled and pending rows"
    if status["agreement"] or status["recheck_ids"] or _has_machine(status):
        rows += ", with all rechecks, second answers and failed calls,"
    spent = f"{rows} have cost {status['spent']:,.10g}"
    if status["budget"] is None:
        return f"No budget is set. {spent}."
    return f"{spent} of the budget of {status['budget']:,.10g}."


def settings_in_words(status: dict[str, Any]) -> str:
    stored, auto = status["stored_settings"], status["auto"]
    shown = {"strategy": "auto", "model": "auto", "bandwidth": "auto"} | stored
    shown |= {name: f"auto ({auto[name]})" for name in auto if shown[name] == "auto"}
    pairs = ", ".join(f"{name} {value}" for name, value in shown.items())
    return f"Settings: {pairs}; all others as by default."


def audit_in_words(counts: dict[str, int]) -> str:
    return ", ".join(f"{counts[name]:,} {name}" for name in ("answered", "unanswered", "skipped"))


def advice_in_words(status: dict[str, Any]) -> str:
    return str(advice(status)["reason"])


def summary_in_words(status: dict[str, Any]) -> str:
    """One line, for a repr."""
    classes = f" ({classes_in_words(status)})" if status["classes"] else ""
    parts = [counted(status["features"], "feature"), f"{status['labelled']:,} labelled{classes}"]
    parts += [f"{status[name]:,} {name}" for name in _OTHERS if status[name]]
    if status["audit"]:
        parts.append(f"{status['audit']['rows']:,} in the audit")
    return ", ".join(parts)


def append_in_words(status: dict[str, Any]) -> list[str]:
    if not (new := status["appended"]):
        return []
    labels = counted(new["labelled"], "label")
    if status["audit"]:
        labels += f" and {counted(new['audited'], 'audit answer')}"
    first = f"The last append added {counted(new['rows'], 'row')}, which have {labels}."
    if not new["drift"]:
        return [f"{first} No column of theirs differs much."]
    return [f"{first} They differ from the earlier rows:", *(f"- {s}" for s in new["drift"])]


def hints_in_words(status: dict[str, Any]) -> list[str]:
    return [
        f"Hint for {hint['class']!r}: "
        + (repr(hint["text"]) if hint["text"] else counted(hint["rows"], "example row"))
        for hint in status["hints"]
    ]


def labeller_in_words(name: str, is_machine: bool) -> str:
    if not name:
        return "People without a name"
    return f"The machine {name!r}" if is_machine else repr(name)


def share_in_words(share: dict[str, Any]) -> str:
    estimate, low, high = (100 * share[key] for key in ("estimate", "low", "high"))
    return f"{estimate:.0f} % ({math.floor(low)} to {math.ceil(high)} %)"


def agreement_in_words(status: dict[str, Any]) -> list[str]:
    lines = []
    if agreement := status["agreement"]:
        lines.append(
            f"The answers agree on {share_in_words(agreement)} of the "
            f"{counted(agreement['rows'], 'row')} that got a second look by chance, and not for a "
            "doubt. The brackets give 95 % intervals."
        )
    if waiting := status["recheck_ids"]:
        lines.append(f"Out for a recheck or a second opinion: {counted(len(waiting), 'row')}.")
    elif any(own["machine"] and not own["errors"] for own in status["labellers"].values()):
        lines.append("To learn how often a machine errs, answer `dask-al ask --recheck`.")
    return lines


def labellers_in_words(status: dict[str, Any]) -> list[str]:
    """Nothing, while each row has one person's answer."""
    lines = agreement_in_words(status)
    if not (status["agreement"] or _has_machine(status)):
        return lines
    for name, own in list(status["labellers"].items())[:_MOST_CLASSES]:
        line = f"{labeller_in_words(name, own['machine'])} gave {counted(own['answers'], 'answer')}"
        errors = [
            f"{share_in_words(share)} of {share['rows']:,} that are {truth!r}"
            for truth, share in list(own["errors"].items())[:_MOST_TABULATED]
        ]
        line += f", and others overruled {own['overruled']:,}." if own["overruled"] else "."
        rates = f" Among those checked by chance, wrong on {'; '.join(errors)}." if errors else ""
        lines.append(f"- {line}{rates}")
    return lines


def _has_machine(status: dict[str, Any]) -> bool:
    return any(own["machine"] for own in status["labellers"].values())


def status_in_words(status: dict[str, Any], searches: list[str]) -> str:
    names = ("rows", "labelled", "pending", "skipped", "unlabelled", "features")
    lines = [f"{name:<11}{status[name]:>13,}" for name in names]
    details = {
        "labelled": classes_in_words(status),
        "pending": listed(status["pending_ids"]),
    }
    lines = [
        f"{line}  {details.get(name, '')}".rstrip() for name, line in zip(names, lines, strict=True)
    ]
    if audit := status["audit"]:
        lines.insert(4, f"{'audit':<11}{audit['rows']:>13,}  {audit_in_words(audit)}")
    if status["tied"]:
        lines.insert(2, f"{'tied':<11}{status['tied']:>13,}")
    lines += [*append_in_words(status), *labellers_in_words(status)]
    lines += [part(status) for part in (costs_in_words, budget_in_words, settings_in_words)]
    return "\n".join([*lines, *hints_in_words(status), *searches, advice_in_words(status)])
