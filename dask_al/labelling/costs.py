"""Sets a stored pool's costs, and renames or merges its classes."""

import os
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any

from dask_al.core.classes import as_text, costs_from_mapping, loose
from dask_al.core.costs import Cost, Costs, sorted_classes
from dask_al.core.errors import InputError, counted, listed
from dask_al.core.progress import notes
from dask_al.core.settings import require_one_of
from dask_al.store.changes.base import Change
from dask_al.store.changes.configuration import SetSettings, costs_change
from dask_al.store.changes.guidance import SetHints, SetSearched
from dask_al.store.changes.marks import (
    Rename,
    marks_for,
)
from dask_al.store.state import State

if TYPE_CHECKING:
    from dask_al.engine.stored_pool import StoredPool

# Gives the costs, from the classes that have labels.
CostSource = Callable[[set[str]], Costs]


def cost_reader(
    costs: Any,
    positive: Hashable,
    negative: Hashable,
    tau: Any,
    dialect: tuple[Any, ...],
    pool: Callable[[], "StoredPool"],
) -> CostSource:
    given = [value is not None for value in (positive, negative, tau)]
    if not (all(given) if costs is None else not any(given)):
        raise InputError(
            "Give either a cost file, or --miss for each class, or all of --positive, --negative "
            "and --tau."
        )
    if tau is not None:
        return lambda known: Costs.from_tau(_spelt(positive, known), _spelt(negative, known), tau)
    if not isinstance(costs, str | os.PathLike) and not hasattr(costs, "columns"):
        return lambda known: costs_from_mapping(costs)
    from dask_al.sheets.cost_files import read_costs  # slow to import
    from dask_al.store.row_costs import amount_column
    from dask_al.tables.table import Dialect

    return lambda known: read_costs(
        costs, Dialect(*dialect), known, lambda name: amount_column(pool().table.schema, name)
    )


def set_costs(
    state: State,
    pool: Callable[[], "StoredPool"],
    read: CostSource | None,
    rename: Mapping[Any, Any],
) -> None:
    """Stores the new names and the new costs in one entry, since each needs the other."""
    names = {as_text(old): as_text(new) for old, new in rename.items()}
    named = state.refreshed().answered_classes | state.hinted_classes
    given, relabelled = read({names.get(name, name) for name in named}) if read else None, 0

    @cache
    def measured(pairs: tuple[tuple[tuple[str, str], Cost], ...], data_version: str) -> Costs:
        """This reads the pool, so it is not done again unless the rows have changed."""
        from dask_al.store.row_costs import StoredCosts  # it imports Arrow

        return StoredCosts(pool().table, Costs.from_pairs(dict(pairs))).measured(pool())

    def changes() -> list[Change]:
        nonlocal relabelled
        _require_renamable(names, state.classes)
        annotations = {
            row: annotation.renamed(names)
            for row, annotation in state.taken.items()
            if any(vote.label in names for vote in annotation.votes)
        }
        relabelled = len(annotations)
        new = given or (state.costs and _renamed(state.costs, names))
        found: list[Change] = [Rename(names)] if names else []
        found += marks_for(state, annotations) + _renamed_guidance(state, names)
        if new is None:
            return found
        require_named({names.get(name, name) for name in state.answered_classes}, new)
        require_hinted_named({names.get(name, name) for name in state.hinted_classes}, new)
        is_same = state.costs and state.costs.pairs() == new.pairs()
        if new.formulas and not is_same:
            new = measured(tuple(new.pairs().items()), state.data_version)
        return found if is_same else [*found, costs_change(new)]

    state.commit(changes)
    if names:
        notes.info(f"Renamed the class of {counted(relabelled, 'label')}.")


def require_named(labelled: set[str], costs: Costs) -> None:
    if left_out := sorted(labelled - set(costs.classes)):
        raise InputError(
            f"Some rows are labelled {listed(left_out)}, but the costs name only "
            f"{listed(costs.classes)}. Add the class, give it another name with --rename, or "
            "withdraw those labels with `dask-al release --correct`."
        )


def require_hinted_named(hinted: set[str], costs: Costs) -> None:
    if left_out := sorted(hinted - set(costs.classes)):
        raise InputError(
            f"The pool has hints for {listed(left_out)}, but the costs name only "
            f"{listed(costs.classes)}. Add the class, give it another name with --rename, or "
            "remove its hints with `dask-al hint --clear`."
        )


def _renamed_guidance(state: State, names: dict[str, str]) -> list[Change]:
    """The changes that give hints, searches and stored settings the new names."""
    changes: list[Change] = []
    if not state.hinted_classes.isdisjoint(names):
        hints = (replace(hint, label=names.get(hint.label, hint.label)) for hint in state.hints)
        changes.append(SetHints(tuple(hints)))
    if not names.keys().isdisjoint(state.searched):
        changes.append(
            SetSearched({names.get(name, name): count for name, count in state.searched.items()})
        )
    settings = dict(state.settings)
    if settings.get("find") in names:
        settings["find"] = names[settings["find"]]
    if shares := settings.get("share"):
        settings["share"] = merged = dict.fromkeys((names.get(name, name) for name in shares), 0)
        for name, share in shares.items():
            merged[names.get(name, name)] += share
    return changes if settings == state.settings else [*changes, SetSettings(settings)]


def _spelt(given: Hashable, known: set[str]) -> str:
    """Labels that were saved as 1.0 are the class 1."""
    name = as_text(given)
    return name if name in known else {loose(k): k for k in known}.get(loose(name), name)


def _require_renamable(names: dict[str, str], classes: Collection[str]) -> None:
    for old in names:
        require_one_of("class", old, sorted(classes))
    spellings: dict[str, str] = {}
    for name in sorted_classes(names.get(name, name) for name in classes):
        other = spellings.setdefault(loose(name), name)
        if other != name and not {other, name}.isdisjoint(names.values()):
            raise InputError(f"Is {name!r} the class {other!r}? Spell it one way.")


def _renamed(costs: Costs, names: dict[str, str]) -> Costs:
    """A class that others merge into keeps its costs. Otherwise they must have had equal ones."""
    members: dict[str, list[int]] = {}
    for index, name in enumerate(costs.classes):
        members.setdefault(names.get(name, name), []).append(index)
    for index, name in enumerate(costs.classes):
        if names.get(name, name) == name and len(members[name]) > 1:
            members[name] = [index]
            notes.info(f"The merged class has the costs of {name!r}.")
    pairs, old = {}, costs.pairs()
    for truth, rows in members.items():
        for predicted, columns in members.items():
            cells = zip(rows, rows, strict=True) if truth == predicted else product(rows, columns)
            pairs[truth, predicted], *others = {
                old.get((costs.classes[i], costs.classes[j]), 0.0) for i, j in cells
            }
            if others:
                raise InputError(
                    f"The merged classes differ in the cost of predicting {predicted!r} when the "
                    f"truth is {truth!r}. Give the new costs in the same command."
                )
    return Costs.from_pairs(pairs)
