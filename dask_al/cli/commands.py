"""The commands on pools. Each imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Any

import click

import dask_al
from dask_al.cli.options import (
    cluster_options,
    force_option,
    model_options,
    number_options,
    settings_from,
    strategy_options,
    text_options,
)
from dask_al.cli.printing import binary_stdout, echo
from dask_al.cli.root import group
from dask_al.core.errors import InputError, counted
from dask_al.labelling.wording import (
    budget_in_words,
    classes_in_words,
    costs_in_words,
    settings_in_words,
)

_TABLE_OR_PARTS = "A .csv, .tsv, .parquet or .xlsx file, or a folder for Parquet files."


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
@number_options
@cluster_options
def ingest(
    source: tuple[str, ...], pool: str, cluster: str | None, workers: int | None, **options: Any
) -> None:
    """Make a pool from tables, or add their rows to one.

    A SOURCE is a CSV, TSV, JSON Lines, Parquet, .xlsx or .npy file, a folder or a quoted glob of
    such files, or a Zarr array. Sources and the pool may lie on s3://.
    """
    with dask_al.use_cluster(cluster, workers):
        dask_al.ingest(source, pool, **options)


@group.command()
@click.argument("pool")
@click.argument("file", required=False)
@click.option("--positive", metavar="CLASS", help="The class that a false negative misses.")
@click.option("--negative", metavar="CLASS", help="The other class.")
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
    echo(costs_in_words(project.status(advice=False)))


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
@click.argument("pool")
@click.option("-n", default=1, show_default=True, help="How many rows to ask for.")
@click.option("--dry-run", is_flag=True, help="Do not mark the rows as pending.")
@click.option("--out", metavar="FILE", help="A new .xlsx or .csv file.  [default: print CSV]")
@force_option
@strategy_options
def ask(
    pool: str,
    n: int,
    dry_run: bool,
    out: str | None,
    force: bool,
    cluster: str | None,
    workers: int | None,
    **flags: Any,
) -> None:
    """Print or save a sheet of the rows to label next, best first."""
    from dask_al.storage.output_files import write_all
    from dask_al.tables.sheet import sheet_file

    project, settings = dask_al.open_pool(pool), settings_from(**flags)
    if out:
        sheet_file(out, force).check()
    else:
        stdout = binary_stdout()
    with dask_al.use_cluster(cluster, workers):
        sheet = project.ask(n, dry_run=dry_run, **settings)
        try:
            if out:
                sheet.save(out, force=force)
            else:
                write_all(stdout, sheet.to_csv().encode())
        except BaseException:  # Ctrl-C too, while a pipe is full
            if not dry_run:
                _take_back(project, sheet.ids)
            raise


def _take_back(project: "dask_al.Project", ids: list[str]) -> None:
    """Release the rows of a sheet that nobody got whole."""
    from dask_al.tables.formulas import escaped

    try:
        pending = set(project.status(advice=False)["pending_ids"])
        project.release(escaped(row_id) for row_id in ids if row_id in pending)
    except OSError as error:
        raise dask_al.StorageError(
            f"The sheet was cut short, and its rows could not be released: {error}. Release them "
            "with `dask-al release --pending`."
        ) from None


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
@click.option("--pending", is_flag=True, help="Release every pending row.")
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
@click.option("--out", required=True, metavar="FILE|DIR/", help=_TABLE_OR_PARTS)
@force_option
@strategy_options
def score(
    pool: str, out: str, force: bool, cluster: str | None, workers: int | None, **flags: Any
) -> None:
    """Write the score of every row that could be asked for."""
    project, settings = _open_for_output(pool, out, force), settings_from(**flags)
    with dask_al.use_cluster(cluster, workers):
        project.score(out, force=force, **settings)


@group.command()
@click.argument("pool")
@click.argument("source", required=False)
@click.option("--out", metavar="FILE|DIR/", help=f"{_TABLE_OR_PARTS}  [default: print CSV]")
@click.option(
    "--encoder", metavar="DIR", help="Where the pool's sentence model is, if it has moved."
)
@click.option(
    "--date",
    metavar="COL=FORMAT",
    multiple=True,
    help="The format of a date column, if SOURCE has another.",
)
@force_option
@model_options
@number_options
def predict(
    pool: str,
    source: str | None,
    out: str | None,
    force: bool,
    cluster: str | None,
    workers: int | None,
    **flags: Any,
) -> None:
    """Predict the cheapest class for each row of the pool, or of SOURCE."""
    dialect = {
        name: flags.pop(name) for name in ("encoding", "separator", "decimal", "date", "encoder")
    }
    project, settings = _open_for_output(pool, out, force), settings_from(**flags)
    with dask_al.use_cluster(cluster, workers):
        project.predict(source, out or binary_stdout(), force=force, **dialect, **settings)


def _open_for_output(pool: str, out: str | None, force: bool) -> "dask_al.Project":
    """Open a pool, and refuse a bad `--out` before a cluster starts."""
    from dask_al.labelling.exports import earlier_tables
    from dask_al.storage import open_folder
    from dask_al.store.state import State
    from dask_al.tables.export import open_output

    state = State(open_folder(pool))
    if out:
        open_output(out, earlier_tables(state), force)
    return dask_al.Project(state)


@group.command()
@click.argument("pool")
@click.option(
    "--out", metavar="FILE", help="A .csv, .tsv, .parquet or .xlsx file.  [default: print CSV]"
)
@click.option("--history", is_flag=True, help="Write every change that a row ever had.")
@force_option
def export(pool: str, out: str | None, history: bool, force: bool) -> None:
    """Write the labels, with the time of each."""
    dask_al.open_pool(pool).export(out or binary_stdout(), history=history, force=force)


@group.command()
def strategies() -> None:
    """List the strategies and the models."""
    from dask_al.core.settings import AUTO_MODEL, AUTO_STRATEGY
    from dask_al.models import MODELS
    from dask_al.strategies import STRATEGIES

    for name, kind in STRATEGIES.classes().items():
        summary = (kind.__doc__ or "").strip().partition("\n")[0].removesuffix(".")
        if name == "auto":
            summary = f"The default: {AUTO_STRATEGY}, with the model {AUTO_MODEL}"
        remarks = {" (two classes)": kind.two_classes, " (a reconstruction)": kind.reconstruction}
        echo(f"{name:<26} {summary}{''.join(text for text, holds in remarks.items() if holds)}")
    echo(f"\nModels: {', '.join(MODELS)}, or a scikit-learn classifier's import path")
