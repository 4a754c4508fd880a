"""The commands on pools. Each imports what it needs when it runs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Any

import click

import dask_al
from dask_al.cli.options import (
    model_options,
    number_options,
    settings_from,
    strategy_options,
    text_options,
)
from dask_al.cli.root import group
from dask_al.core.errors import InputError, counted
from dask_al.core.wording import (
    budget_in_words,
    classes_in_words,
    costs_in_words,
    settings_in_words,
)


@group.command()
@click.option(
    "--out", default="dask-al-demo", metavar="DIR", show_default=True, help="For the picture."
)
def demo(out: str) -> None:
    """Label a generated pool, and compare with random labelling."""
    from dask_al.demo import run_demo

    run_demo(Path(out), click.echo)


@group.command()
@click.argument("source", nargs=-1, required=True)
@click.argument("pool")
@click.option("--id", metavar="COL", help="The column of ids.  [default: row numbers from 0]")
@click.option("--label", metavar="COL", help="A column whose filled cells are the first labels.")
@click.option("--keep", metavar="COL", multiple=True, help="No feature, but shown on the sheet.")
@click.option("--ignore", metavar="COL", multiple=True, help="A column to leave out.")
@click.option(
    "--category", metavar="COL", multiple=True, help="A category that looks like numbers."
)
@click.option("--number", metavar="COL", multiple=True, help="Numbers stored as a category.")
@click.option("--date", metavar="COL[=FORMAT]", multiple=True, help="Dates, as in day=%d/%m/%Y.")
@click.option("--price", metavar="COL", help="No feature, but what the row's label costs.")
@click.option("--scale", metavar="standard|minmax|none", help="For numbers.  [default: standard]")
@click.option("--chunk-rows", type=int, metavar="N", help="[default: from the pool's shape]")
@click.option("--append", is_flag=True, help="Add the rows to an existing pool.")
@number_options
def ingest(source: tuple[str, ...], pool: str, **options: Any) -> None:
    """Make a pool from CSV, TSV, Parquet, .npy or Zarr files, or a folder of Parquet files."""
    dask_al.ingest(source, pool, **options)


@group.command()
@click.argument("pool")
@click.argument("file", required=False)
@click.option("--positive", metavar="CLASS")
@click.option("--negative", metavar="CLASS")
@click.option(
    "--tau", type=float, metavar="T", help="A false positive costs T, a false negative 1-T."
)
@number_options
def costs(pool: str, file: str | None, **options: Any) -> None:
    """Set or show the classes and what each error costs.

    FILE has the columns truth, predicted and cost.
    """
    project = dask_al.open_pool(pool)
    if any(value is not None for value in (file, *options.values())):
        project.set_costs(file, **options)
    click.echo(costs_in_words(project.status(advice=False)))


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
    click.echo(budget_in_words(project.status(advice=False)))


@group.command()
@click.argument("pool")
@click.argument("changes", nargs=-1, metavar="[KEY=VALUE]...")
def settings(pool: str, changes: tuple[str, ...]) -> None:
    """Store or show settings for all later commands. KEY= removes one."""
    project = dask_al.open_pool(pool)
    if changes:
        project.set_settings(**settings_from(changes))
    click.echo(settings_in_words(project.status(advice=False)))


@group.command()
@click.argument("pool")
@click.option("-n", default=1, show_default=True, help="How many rows.")
@click.option("--dry-run", is_flag=True, help="Do not mark the rows as pending.")
@strategy_options
def ask(
    pool: str, n: int, dry_run: bool, cluster: str | None, workers: int | None, **flags: Any
) -> None:
    """Print a CSV sheet of the rows to label next, best first."""
    project, settings = dask_al.open_pool(pool), settings_from(**flags)
    with dask_al.use_cluster(cluster, workers):
        sheet = project.ask(n, dry_run=dry_run, **settings)
    try:
        click.echo(sheet.to_csv().encode(), nl=False)
    except OSError:
        if not dry_run:
            project.release(sheet.ids)  # nobody got the sheet
        raise


@group.command()
@click.argument("pool")
@click.argument("file")
@click.option("--correct", is_flag=True, help="Allow answers that change a stored label.")
@text_options
def label(pool: str, file: str, **options: Any) -> None:
    """Store the answers in a sheet, or any file with id and label."""
    project = dask_al.open_pool(pool)
    new, status = project.label(file, **options), project.status(advice=False)
    click.echo(
        f"Stored {counted(new, 'new label')}. Now {status['labelled']:,} labelled "
        f"({classes_in_words(status)}) and {status['pending']:,} pending.",
        err=True,
    )


@group.command()
@click.argument("pool")
@click.argument("ids", nargs=-1, required=True)
def skip(pool: str, ids: tuple[str, ...]) -> None:
    """Set aside rows that cannot be labelled."""
    click.echo(f"Skipped {counted(dask_al.open_pool(pool).skip(ids), 'row')}.", err=True)


@group.command()
@click.argument("pool")
@click.argument("ids", nargs=-1)
@click.option("--pending", is_flag=True, help="Every pending row.")
@click.option("--correct", is_flag=True, help="Also withdraw the labels of these rows.")
def release(pool: str, ids: tuple[str, ...], pending: bool, correct: bool) -> None:
    """Let pending or skipped rows be asked for again."""
    if not ids and not pending:
        raise InputError("Name the ids to release, or pass --pending.")
    project = dask_al.open_pool(pool)
    waiting = project.status(advice=False)["pending_ids"] if pending else []
    count = project.release([*ids, *waiting], correct=correct)
    click.echo(f"Released {counted(count, 'row')}.", err=True)


@group.command()
@click.argument("pool")
@click.option("--out", required=True, metavar="FILE", help="A .csv, .tsv or .parquet file.")
@strategy_options
def score(pool: str, out: str, cluster: str | None, workers: int | None, **flags: Any) -> None:
    """Write the score of every row that could be asked for."""
    project, settings = dask_al.open_pool(pool), settings_from(**flags)
    with dask_al.use_cluster(cluster, workers):
        project.score(out, **settings)


@group.command()
@click.argument("pool")
@click.argument("source", required=False)
@click.option("--out", metavar="FILE", help="A .csv, .tsv or .parquet file.  [default: print CSV]")
@click.option(
    "--date", metavar="COL=FORMAT", multiple=True, help="If SOURCE writes dates otherwise."
)
@model_options
@number_options
def predict(
    pool: str,
    source: str | None,
    out: str | None,
    cluster: str | None,
    workers: int | None,
    **flags: Any,
) -> None:
    """Predict the cheapest class for each row of the pool, or of SOURCE."""
    dialect = {name: flags.pop(name) for name in ("encoding", "separator", "decimal", "date")}
    project, settings = dask_al.open_pool(pool), settings_from(**flags)
    with dask_al.use_cluster(cluster, workers):
        project.predict(source, out or sys.stdout.buffer, **dialect, **settings)


@group.command()
@click.argument("pool")
@click.option("--out", metavar="FILE", help="A .csv, .tsv or .parquet file.  [default: print CSV]")
@click.option("--history", is_flag=True, help="Every ask, answer, correction, skip and release.")
def export(pool: str, out: str | None, history: bool) -> None:
    """Write the labels, with the time of each."""
    dask_al.open_pool(pool).export(out or sys.stdout.buffer, history=history)


@group.command()
def strategies() -> None:
    """List the strategies and the models."""
    from dask_al.core.settings import AUTO_MODEL, AUTO_STRATEGY
    from dask_al.models import MODELS
    from dask_al.strategies import STRATEGIES

    click.echo(f"{'auto':<27}The default: {AUTO_STRATEGY}, with the model {AUTO_MODEL}")
    for name, strategy in STRATEGIES.items():
        remarks = " (two classes)" * strategy.two_classes
        remarks += " (a reconstruction)" * strategy.reconstruction
        click.echo(f"{name:<27}{strategy.summary}{remarks}")
    click.echo(f"\nModels: auto, {', '.join(MODELS)}, or a scikit-learn classifier's import path")
