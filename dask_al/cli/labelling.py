"""The commands that hand out rows, and store or list their labels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import dask_al
from dask_al.cli import detaching
from dask_al.cli.options import (
    force_option,
    model_options,
    settings_from,
    strategy_options,
    text_options,
)
from dask_al.cli.printing import binary_stdout
from dask_al.cli.root import group
from dask_al.core.errors import InputError, counted
from dask_al.core.votes import MACHINE
from dask_al.labelling.wording import audit_in_words, classes_in_words

_NOTHING_LEFT = 3  # an exit status; 1 and 2 are those of errors
_AUTOLABEL_OPTIONS = ["n", "until", "audit", "batch", "labeller", "where"]
_AUTOLABEL_OPTIONS += ["timeout", "retries", "concurrency", "patience"]

_where_option = click.option(
    "--where", metavar="CONDITION", help="Only such rows, as in \"city == 'Oslo'\"."
)
_show_option = click.option(
    "--show", metavar="COL", multiple=True, help="A feature column to put on this sheet."
)
_sheet_option = click.option(
    "--out",
    metavar="FILE",
    help="A new .xlsx or .csv file, or a .json file of tasks for Label Studio.  "
    "[default: print CSV]",
)


@group.command()
@click.argument("pool")
@click.option("-n", default=1, show_default=True, help="How many rows to ask for.")
@click.option("--dry-run", is_flag=True, help="Do not mark the rows as pending.")
@_where_option
@click.option("--recheck", is_flag=True, help="The stored labels most worth a second look.")
@click.option(
    "--overlap",
    type=(float, str),
    metavar="SHARE FILE",
    help="Put a share of the rows on a second labeller's sheet too, as in 0.2 bob.xlsx.",
)
@_show_option
@_sheet_option
@force_option
@strategy_options
def ask(
    pool: str,
    n: int,
    dry_run: bool,
    where: str | None,
    recheck: bool,
    overlap: tuple[float, str] | None,
    show: tuple[str, ...],
    out: str | None,
    force: bool,
    cluster: str | None,
    workers: int | None,
    **flags: Any,
) -> None:
    """Print or save a sheet of the rows to label next, best first.

    If no row is left, the exit status is 3.
    """
    project, settings = dask_al.open_pool(pool), settings_from(**flags)
    write = _sheet_writer(out, force)
    share, second_file = overlap or (0.0, None)
    if second_file and second_file == out:
        raise InputError("The second labeller's sheet needs a file of its own.")
    write_second = _sheet_writer(second_file, force) if second_file else None
    options: dict[str, Any] = {"where": where, "show": show, "recheck": recheck, "overlap": share}
    with dask_al.use_cluster(cluster, workers):
        sheet = project.ask(n, dry_run=dry_run, **options, **settings)
        if len(sheet) == 0:
            raise click.exceptions.Exit(_NOTHING_LEFT)
        try:
            if write_second and sheet.second:
                write_second(sheet.second)
            write(sheet)
        except BaseException:  # Ctrl-C too, while a pipe is full
            if not dry_run:
                _take_back(project, sheet.ids)
            raise


@group.command()
@click.argument("pool")
@click.option("-n", default=200, show_default=True, help="How many rows to draw.")
@click.option("--seed", type=int, metavar="N", help="The seed of the first draw.  [default: 0]")
@click.option("--unanswered", is_flag=True, help="Only list the rows that still lack an answer.")
@click.option("--train", is_flag=True, help="End the audit, and let its answers train the model.")
@_show_option
@_sheet_option
@force_option
@model_options
def audit(
    pool: str,
    n: int,
    unanswered: bool,
    train: bool,
    show: tuple[str, ...],
    out: str | None,
    force: bool,
    cluster: str | None,
    workers: int | None,
    **flags: Any,
) -> None:
    """Print or save a sheet of random rows, whose labels measure the model and train nothing.

    Store the answers with `label`, and then run `evaluate`. A further audit adds to the first.
    """
    project, settings = dask_al.open_pool(pool), settings_from(**flags)
    has_count = click.get_current_context().get_parameter_source("n") != ParameterSource.DEFAULT
    if has_count + unanswered + train > 1 or (train and out):
        raise InputError("Give only one of -n, --unanswered and --train. The last writes no sheet.")
    if train:
        labels = counted(project.train_on_audit(), "label")
        click.echo(f"The audit has ended, and has added {labels} to the training.", err=True)
        return
    write = _sheet_writer(out, force)
    with dask_al.use_cluster(cluster, workers):
        sheet = project.audit(n, unanswered=unanswered, show=show, **settings)
    try:
        write(sheet)
    except BaseException:
        click.echo(
            "The rows are drawn. For their sheet, run `dask-al audit --unanswered`.", err=True
        )
        raise


def _sheet_writer(out: str | None, force: bool) -> Callable[["dask_al.Sheet"], None]:
    """This refuses a bad destination before any row is handed out."""
    from dask_al.sheets.sheet import sheet_file
    from dask_al.storage.output_files import write_all

    if out:
        sheet_file(out, force).check()
        return lambda sheet: sheet.save(out, force=force)
    stdout = binary_stdout()
    return lambda sheet: write_all(stdout, sheet.to_csv().encode())


def _take_back(project: "dask_al.Project", ids: list[str]) -> None:
    """Release the rows of a sheet that nobody got whole."""
    from dask_al.sheets.formulas import escaped

    try:
        status = project.status(advice=False)
        pending = {*status["pending_ids"], *status["recheck_ids"]}
        project.release(escaped(row_id) for row_id in ids if row_id in pending)
    except OSError as error:
        raise dask_al.StorageError(
            f"The sheet was cut short, and its rows could not be released: {error}. Release them "
            "with `dask-al release --pending`."
        ) from None


@group.command()
@click.argument("pool")
@click.argument("file")
@click.option("--correct", is_flag=True, help="Settle the rows, whatever label is stored.")
@click.option(
    "--ignore-conflicts", is_flag=True, help="Leave out rows with conflicts, and store the others."
)
@click.option("--labeller", metavar="NAME", help="Who gave the answers that name nobody.")
@click.option("--comment", metavar="TEXT", help="A comment for the answers that have none.")
@click.option("--machine", is_flag=True, help="The labeller is a program, which people outrank.")
@click.option("--audit", is_flag=True, help="Allow a machine to answer the audit's rows.")
@text_options
def label(pool: str, file: str, **options: Any) -> None:
    """Store the answers in a sheet, or any file with id and label.

    FILE may also be an export of Label Studio. If it is an older pool of the same rows, POOL takes
    over its labels, audit and costs.
    """
    from dask_al.storage import open_folder

    project = dask_al.open_pool(pool)
    if open_folder(file).read("zarr.json") is None:
        new = project.label(file, **options)
    elif any(options.values()):
        raise InputError("Taking over a pool has no options.")
    else:
        new = project.take_over(file)
    status = project.status(advice=False)
    audited = f" The audit has {audit_in_words(status['audit'])}." if status["audit"] else ""
    classes = f" ({classes_in_words(status)})" if status["classes"] else ""
    click.echo(
        f"Stored {counted(new, 'new label')}. Now {status['labelled']:,} labelled"
        f"{classes} and {status['pending']:,} pending.{audited}",
        err=True,
    )


@group.command()
@click.argument("pool")
@click.option("--command", required=True, help="The labeller, such as 'python my_labeller.py'.")
@click.option("-n", type=int, help="How many more labels to get.")
@click.option("--until", type=int, metavar="N", help="Stop when this labeller has N labels in all.")
@click.option("--audit", is_flag=True, help="Answer the audit's rows instead.")
@click.option("--batch", default=50, show_default=True, help="How many rows one call gets.")
@click.option("--labeller", default=MACHINE, show_default=True, help="The name of the machine.")
@_where_option
@click.option("--timeout", default=600.0, show_default=True, help="The seconds allowed for a call.")
@click.option("--retries", default=2, show_default=True, help="How often to send a row again.")
@click.option("--concurrency", default=1, show_default=True, help="How many calls run at once.")
@click.option(
    "--patience",
    type=int,
    metavar="N",
    help="Stop after N equal answers in a row.  [default: 200 to 2000, by the costs]",
)
@strategy_options
@detaching.detach_option
def autolabel(
    pool: str, command: str, detach: bool, cluster: str | None, workers: int | None, **flags: Any
) -> None:
    """Ask and label in turns, with a command as the labeller.

    The command reads a JSON object for each row on standard input, and prints a line such as
    {"id": "7", "label": "ok"} for each. If the budget or the rows run out, the exit status is 3.
    """
    options = {name: flags.pop(name) for name in _AUTOLABEL_OPTIONS}
    project, settings = dask_al.open_pool(pool), settings_from(**flags)
    if detach:
        from dask_al.autolabelling.calls import CommandIn

        work = partial(project.autolabel, CommandIn(command, Path.cwd()), **options, **settings)
        detaching.detach(work, detaching.absolute(pool), cluster, workers)
        return
    detaching.forget_ended(pool)
    with dask_al.use_cluster(cluster, workers):
        if project.autolabel(command, **options, **settings)["stopped"] != "count":
            raise click.exceptions.Exit(_NOTHING_LEFT)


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
@click.option("--skipped", is_flag=True, help="Release every skipped row.")
@click.option("--correct", is_flag=True, help="Also withdraw the labels of these rows.")
def release(pool: str, ids: tuple[str, ...], pending: bool, skipped: bool, correct: bool) -> None:
    """Let pending or skipped rows be asked for again."""
    if not (ids or pending or skipped):
        raise InputError("Name the ids to release, or pass --pending or --skipped.")
    count = dask_al.open_pool(pool).release(ids, pending=pending, skipped=skipped, correct=correct)
    click.echo(f"Released {counted(count, 'row')}.", err=True)


@group.command()
@click.argument("pool")
@click.option(
    "--out", metavar="FILE", help="A .csv, .tsv, .parquet or .xlsx file.  [default: print CSV]"
)
@click.option("--history", is_flag=True, help="Write every change that a row ever had.")
@click.option("--votes", is_flag=True, help="Write each labeller's answer, outvoted ones too.")
@click.option("--audit", is_flag=True, help="Write the audit's answers instead of the labels.")
@force_option
def export(pool: str, out: str | None, **options: bool) -> None:
    """Write the labels, with the time of each."""
    dask_al.open_pool(pool).export(out or binary_stdout(), **options)
