"""The commands on jobs, and those that take either a pool or a folder of results."""

import json

import click

import dask_al
from dask_al.auditing.search_wording import search_in_words
from dask_al.cli.options import cluster_options, force_option
from dask_al.cli.printing import echo
from dask_al.cli.root import group
from dask_al.core.errors import InputError, counted
from dask_al.labelling.wording import status_in_words


@group.command()
@click.argument("job")
@click.option("--out", required=True, metavar="DIR", help="A new folder, or earlier results.")
@click.option("--dry-run", is_flag=True, help="Only count the cells and estimate the time.")
@click.option("--detach", is_flag=True, help="Leave the job running on a standing scheduler.")
@cluster_options
def run(
    job: str, out: str, dry_run: bool, detach: bool, cluster: str | None, workers: int | None
) -> None:
    """Run the experiments of a TOML job file, or continue them."""
    from dask_al.clusters.cluster import processes_unless_configured, profile_for
    from dask_al.experiments.runner import Runner, forecast_in_words

    runner = Runner(job, out)
    if detach and cluster and (cluster == "threads" or not profile_for(cluster).address):
        raise InputError("--detach needs the address of a scheduler that runs by itself.")
    if cluster is None and runner.to_compute and not detach:
        cluster = processes_unless_configured(workers)
    with dask_al.use_cluster(cluster, workers):
        if dry_run:
            echo(forecast_in_words(runner.forecast()))
        elif detach:
            runner.submit()
        else:
            runner.run()


@group.command()
@click.argument("results", metavar="DIR")
def cancel(results: str) -> None:
    """Stop the job that runs into a folder. `run` resumes it."""
    click.echo(f"Cancelled {counted(dask_al.cancel(results), 'job')}.", err=True)


@group.command()
@click.argument("folder", metavar="POOL|DIR")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
@click.option(
    "--recall", metavar="TARGET", help="The recall that a search should show.  [default: 0.9]"
)
def status(folder: str, as_json: bool, recall: str | None) -> None:
    """Show how the labelling of a pool stands, or how a job does."""
    from dask_al.experiments.results.grids import holds_results
    from dask_al.storage import open_folder

    if holds_results(open_folder(folder)):
        from dask_al.experiments.watching import job_in_words

        if recall is not None:
            raise InputError("--recall is for a pool, and this folder holds a job's results.")
        found = dask_al.job_status(folder)
        words = job_in_words(found)
    else:
        found = dask_al.open_pool(folder).status(advice=as_json, recall=recall)
        words = status_in_words(found, search_in_words(found))
    echo(json.dumps(found, indent=2) if as_json else words)


@group.command()
@click.argument("folder", metavar="POOL|DIR")
@click.option("--out", metavar="FILE", help="The page's file.  [default: inside the folder]")
@click.option(
    "--reference", metavar="NAME", help="The strategy to set against the others.  [default: first]"
)
@click.option(
    "--measure",
    metavar="NAME",
    help="Rank by loss, accuracy, balanced_accuracy, macro_f1 or rare_recall.  [default: loss]",
)
@force_option
def report(
    folder: str, out: str | None, reference: str | None, measure: str | None, force: bool
) -> None:
    """Write a page of figures and tables on a pool or on results."""
    echo(dask_al.report(folder, out=out, reference=reference, measure=measure, force=force))


@group.command()
@click.argument("folder", metavar="POOL|DIR")
def verify(folder: str) -> None:
    """Read every file of a pool or of results, and name those that are damaged."""
    echo(f"No damage in {counted(dask_al.verify(folder), 'part')}.")
