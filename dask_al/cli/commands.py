"""The commands that set a pool up. Commands import late, so that `--help` is quick."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import click

import dask_al
from dask_al.cli import detaching
from dask_al.cli.options import (
    cluster_options,
    force_option,
    new_rows_options,
    number_options,
    settings_from,
)
from dask_al.cli.printing import echo
from dask_al.cli.root import group
from dask_al.core.errors import InputError
from dask_al.labelling.wording import (
    budget_in_words,
    costs_as_table,
    costs_in_words,
    hints_in_words,
    settings_in_words,
)


@group.command()
@click.option(
    "--out",
    default="dask-al-demo",
    metavar="DIR",
    show_default=True,
    help="The folder for the picture.",
)
@force_option
def demo(out: str, force: bool) -> None:
    """Label a generated pool, and compare with random labelling."""
    from dask_al.demo import run_demo

    run_demo(Path(out), echo, force)


@group.command()
@click.argument("source", nargs=-1, required=True)
@click.argument("pool")
@click.option("--id", metavar="COL", help="The column of ids.  [default: row numbers from 0]")
@click.option("--label", metavar="COL", help="A column whose filled cells are the first labels.")
@click.option(
    "--keep",
    metavar="COL",
    multiple=True,
    help="A column to show on sheets, but not to learn from.",
)
@click.option("--ignore", metavar="COL", multiple=True, help="A column to leave out.")
@click.option(
    "--category",
    metavar="COL",
    multiple=True,
    help="A column of categories that look like numbers.",
)
@click.option(
    "--number",
    metavar="COL",
    multiple=True,
    help="A column of numbers that are stored as categories.",
)
@click.option(
    "--date", metavar="COL[=FORMAT]", multiple=True, help="A column of dates, as in day=%d/%m/%Y."
)
@click.option("--text", metavar="COL", multiple=True, help="A column of free text to embed.")
@click.option(
    "--show", metavar="COL", multiple=True, help="A column to learn from, and to show on sheets."
)
@click.option(
    "--encoder",
    metavar="MODEL|DIR|hashing",
    help="What embeds the text: a model on Hugging Face or in a folder, or a bag of words.  "
    "[default: Xenova/all-MiniLM-L6-v2]",
)
@click.option("--price", metavar="COL", help="A column with the price of each row's label.")
@click.option(
    "--scale", metavar="standard|minmax|none", help="How numbers are scaled.  [default: standard]"
)
@click.option(
    "--chunk-rows", type=int, metavar="N", help="Rows in a chunk.  [default: from the pool's shape]"
)
@click.option("--append", is_flag=True, help="Add the rows to an existing pool.")
@click.option("--overwrite", is_flag=True, help="Make a pool again. It keeps its labels and costs.")
@number_options
@cluster_options
@detaching.detach_option
def ingest(
    source: tuple[str, ...],
    pool: str,
    detach: bool,
    cluster: str | None,
    workers: int | None,
    **options: Any,
) -> None:
    """Make a pool from tables, or add their rows to one.

    A SOURCE is a CSV, TSV, JSON Lines, Parquet, .xlsx or .npy file, a folder or a quoted glob of
    such files, or a Zarr array. Sources and the pool may lie on s3://.
    """
    if detach:
        source, pool = tuple(map(detaching.absolute, source)), detaching.absolute(pool)
        work = partial(dask_al.ingest, source, pool, **detaching.with_absolute_encoder(options))
        detaching.detach(work, pool, cluster, workers)
        return
    detaching.forget_ended(pool)
    with dask_al.use_cluster(cluster, workers):
        dask_al.ingest(source, pool, **options)


@group.command()
@click.argument("pool")
@click.argument("file", required=False)
@click.option("--positive", metavar="CLASS", help="The class that a false negative misses.")
@click.option("--negative", metavar="CLASS", help="The other class.")
@click.option(
    "--tau", metavar="T", help="A false positive costs T, such as 0.1 or 1/11, and a miss 1-T."
)
@click.option(
    "--miss",
    metavar="CLASS=COST",
    multiple=True,
    help="What it costs to miss a class. Name each. A cost may use columns: 'bad=0.75 * amount'.",
)
@click.option(
    "--rename", metavar="OLD=NEW", multiple=True, help="Rename a class, or merge it into another."
)
@number_options
def costs(
    pool: str, file: str | None, miss: tuple[str, ...], rename: tuple[str, ...], **options: Any
) -> None:
    """Set or show the classes and what each error costs.

    FILE has the columns truth, predicted and cost. Or it is a square table with a row for each
    true class and a column for each prediction. This command prints a table that it reads back.
    """
    project = dask_al.open_pool(pool)
    if miss and file:
        raise InputError("Give either a cost file or --miss.")
    if miss or rename or any(value is not None for value in (file, *options.values())):
        misses = _pairs("--miss", miss, ())
        names = _pairs("--rename", rename, project.status(advice=False)["classes"])
        project.set_costs(misses or file, rename=names, **options)
    status = project.status(advice=False)
    echo(costs_as_table(status) if status["costs"] else costs_in_words(status))


def _pairs(flag: str, items: tuple[str, ...], keys: Collection[str]) -> dict[str, str]:
    """Splits each item at its last =, unless an earlier one follows one of the known `keys`."""
    pairs: dict[str, str] = {}
    for item in items:
        starts = [key for key in keys if item.startswith(f"{key}=")]
        key = max(starts, key=len, default=item.rpartition("=")[0])
        if not key:
            raise InputError(f"{flag} needs a class, an equals sign and a value, not {item!r}.")
        if key in pairs:
            raise InputError(f"{flag} names the class {key!r} twice.")
        pairs[key] = item[len(key) + 1 :]
    return pairs


@group.command()
@click.argument("pool")
@click.argument("label", metavar="[CLASS]", required=False)
@click.option("--text", metavar="SENTENCE", multiple=True, help="Words that describe the class.")
@click.option("--rows", metavar="FILE", multiple=True, help="Examples from outside the pool.")
@click.option("--clear", is_flag=True, help="Remove the hints of CLASS, or else all hints.")
@new_rows_options
def hint(
    pool: str,
    label: str | None,
    text: tuple[str, ...],
    rows: tuple[str, ...],
    clear: bool,
    **reading: Any,
) -> None:
    """Say what a class looks like, or show the hints.

    Hints guide the asks and the model, and labels overrule them. A new hint joins the earlier ones.
    """
    project = dask_al.open_pool(pool)
    if len(text) > 1:
        raise InputError("Give one --text at a time. Each command adds a hint.")
    if label or text or rows or clear:
        sentence = text[0] if text else None
        project.hint(label, text=sentence, rows=rows or None, clear=clear, **reading)
    echo("\n".join(hints_in_words(project.status(advice=False))) or "The pool has no hints.")


@group.command()
@click.argument("pool")
@click.argument("amount", type=float, required=False)
@click.option("--clear", is_flag=True, help="Remove the limit.")
def budget(pool: str, amount: float | None, clear: bool) -> None:
    """Set or show what may be spent in all: labels, or units of the price column."""
    if clear and amount is not None:
        raise InputError("Give either an amount or --clear.")
    project = dask_al.open_pool(pool)
    if clear or amount is not None:
        project.set_budget(amount)
    echo(budget_in_words(project.status(advice=False)))


@group.command()
@click.argument("pool")
@click.argument("changes", nargs=-1, metavar="[KEY=VALUE]...")
def settings(pool: str, changes: tuple[str, ...]) -> None:
    """Store or show settings for all later commands. KEY= removes one."""
    project = dask_al.open_pool(pool)
    if changes:
        project.set_settings(**settings_from(changes))
    echo(settings_in_words(project.status(advice=False)))


@group.command()
def strategies() -> None:
    """List the strategies and the models."""
    from dask_al.core.settings import AUTO_MODEL, AUTO_STRATEGY
    from dask_al.models import MODELS
    from dask_al.strategies import STRATEGIES
    from dask_al.strategies.base import BuiltInStrategy

    for name, kind in STRATEGIES.classes().items():
        summary = (kind.__doc__ or "").strip().partition("\n")[0].removesuffix(".")
        if name == "auto":
            summary = f"The default: {AUTO_STRATEGY}, with the model {AUTO_MODEL}"
        is_guessed = issubclass(kind, BuiltInStrategy) and kind.reconstruction
        remarks = {" (two classes)": kind.two_classes, " (a reconstruction)": is_guessed}
        echo(f"{name:<26} {summary}{''.join(text for text, holds in remarks.items() if holds)}")
    echo(f"\nModels: {', '.join(MODELS)}, or a scikit-learn classifier's import path")
