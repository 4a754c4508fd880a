"""The commands that use the model: scores, predictions, its evaluation and its file."""

import json
from contextlib import nullcontext
from functools import partial
from typing import Any

import click

import dask_al
from dask_al.auditing.audit_wording import evaluation_in_words
from dask_al.cli import detaching
from dask_al.cli.options import (
    force_option,
    model_options,
    new_rows_options,
    settings_from,
    strategy_options,
)
from dask_al.cli.printing import binary_stdout, echo
from dask_al.cli.root import group
from dask_al.core.errors import InputError
from dask_al.core.progress import notes

_TABLE_OR_PARTS = "A .csv, .tsv, .parquet or .xlsx file, or a folder for Parquet files."


@group.command()
@click.argument("pool")
@click.option("--out", required=True, metavar="FILE|DIR/", help=_TABLE_OR_PARTS)
@force_option
@strategy_options
@detaching.detach_option
def score(
    pool: str,
    out: str,
    force: bool,
    detach: bool,
    cluster: str | None,
    workers: int | None,
    **flags: Any,
) -> None:
    """Write the score of every row that could be asked for."""
    project, settings = _open_for_output(pool, out, force), settings_from(**flags)
    if detach:
        work = partial(project.score, out := detaching.absolute(out), force=force, **settings)
        detaching.detach(work, out, cluster, workers)
        return
    detaching.forget_ended(out)
    with dask_al.use_cluster(cluster, workers):
        project.score(out, force=force, **settings)


@group.command()
@click.argument("pool", metavar="POOL|MODEL")
@click.argument("source", required=False)
@click.option("--out", metavar="FILE|DIR/", help=f"{_TABLE_OR_PARTS}  [default: print CSV]")
@click.option(
    "--labels", is_flag=True, help="Show each of the pool's labels beside its prediction."
)
@click.option("--top", type=int, metavar="K", help="Only the K rows where acting saves most.")
@click.option("--show", metavar="COL", multiple=True, help="A column to add to those rows.")
@force_option
@model_options
@new_rows_options
@detaching.detach_option
def predict(
    pool: str,
    source: str | None,
    out: str | None,
    labels: bool,
    top: int | None,
    show: tuple[str, ...],
    force: bool,
    detach: bool,
    cluster: str | None,
    workers: int | None,
    **flags: Any,
) -> None:
    """Predict the cheapest class for each row of the pool, or of SOURCE.

    MODEL is a file that `fit` saved. The column expected_cost is the model's own belief, which can
    be far off. `audit` and `evaluate` measure the real cost.
    """
    from dask_al.storage import open_folder
    from dask_al.storage.user_files import find_file

    reading = {
        name: flags.pop(name) for name in ("encoding", "separator", "decimal", "date", "encoder")
    }
    settings = settings_from(**flags)
    if detach:
        if out is None:
            raise InputError("A detached job cannot print its predictions. Give --out.")
        pool, out = detaching.absolute(pool), detaching.absolute(out)
        source, reading = (
            source and detaching.absolute(source),
            detaching.with_absolute_encoder(reading),
        )
    options = {"top": top, "show": show, "force": force, **reading}
    is_spread = detach or cluster is not None or workers is not None
    if find_file(pool) is None:
        if not open_folder(pool).names(""):
            raise InputError(f"There is no pool at {pool}, and no model that `fit` saved.")
        project = _open_for_output(pool, out, force)
        target = out or binary_stdout()
        work = partial(project.predict, source, target, labels=labels, **options, **settings)
        is_spread = True
    elif source is None:
        raise InputError("A saved model needs a SOURCE, which is the table to predict.")
    elif settings or labels:
        raise InputError("A saved model takes neither settings nor --labels. Only a pool does.")
    else:
        work = partial(_predict_with_file, pool, source, out, is_spread, **options)
    if detach and out:
        detaching.detach(work, out, cluster, workers)
        return
    if out:
        detaching.forget_ended(out)
    with dask_al.use_cluster(cluster, workers) if is_spread else nullcontext():
        work()
    notes.info("The expected_cost is the model's own belief. Only an audit shows the real cost.")


def _predict_with_file(
    path: str,
    source: str,
    out: str | None,
    is_spread: bool,
    *,
    force: bool,
    top: int | None,
    show: tuple[str, ...],
    date: tuple[str, ...],
    encoder: str | None,
    **dialect: str | None,
) -> None:
    """This imports Dask only if the work `is_spread` over a cluster or several workers."""
    from dask_al.core.executor import IN_TURN
    from dask_al.features.roles import Roles
    from dask_al.inference.model_file import read_model
    from dask_al.inference.requests import Request
    from dask_al.sheets.earlier_tables import EarlierTables
    from dask_al.sheets.export import open_output, require_other_file
    from dask_al.tables.source import Sources
    from dask_al.tables.table import Dialect

    model = read_model(path).with_roles(Roles.for_new_rows(date, encoder))
    require_other_file(source, out, force)
    earlier = EarlierTables(model.schema.source_columns, known_labels=set)
    output = open_output(out or binary_stdout(), earlier, force)
    sources, executor = Sources(source, Dialect(**dialect)), IN_TURN
    if is_spread:
        from dask_al.engine.executor import executor_for

        executor = executor_for(sources, model.schema.is_slow)
    output.write(Request(top, show).of_new_rows(model, sources, executor, output))


def _open_for_output(pool: str, out: str | None, force: bool) -> "dask_al.Project":
    """Open a pool, and refuse a bad `--out` before a cluster starts."""
    from dask_al.labelling.exports import earlier_tables
    from dask_al.sheets.export import open_output
    from dask_al.storage import open_folder
    from dask_al.store.state import State

    state = State(open_folder(pool))
    if out:
        open_output(out, earlier_tables(state), force)
    return dask_al.Project(state)


@group.command()
@click.argument("pool")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
@click.option("--where", metavar="CONDITION", help="Judge only such rows, as in 'month == 7'.")
@model_options
def evaluate(
    pool: str,
    as_json: bool,
    where: str | None,
    cluster: str | None,
    workers: int | None,
    **flags: Any,
) -> None:
    """Estimate from the audit what the model's errors cost, with 95 % intervals."""
    project, settings = dask_al.open_pool(pool), settings_from(**flags)
    with dask_al.use_cluster(cluster, workers):
        found = project.evaluate(where=where, **settings)
    echo(json.dumps(found, indent=2) if as_json else evaluation_in_words(found))


@group.command()
@click.argument("pool")
@click.option("--out", required=True, metavar="FILE", help="The model's file, as in claims.model.")
@force_option
@model_options
def fit(
    pool: str, out: str, force: bool, cluster: str | None, workers: int | None, **flags: Any
) -> None:
    """Save the model in one file, which `predict` can use without the pool."""
    from dask_al.inference.model_file import model_output

    project, settings = dask_al.open_pool(pool), settings_from(**flags)
    model_output(out, force).check()
    with dask_al.use_cluster(cluster, workers):
        project.fit(**settings).save(out, force=force)
