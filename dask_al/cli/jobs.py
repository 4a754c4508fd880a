"""The commands on jobs, and those that take either a pool or a folder of results."""

import json
from typing import Any

import click

import dask_al
from dask_al.auditing.search_wording import search_in_words
from dask_al.cli.detaching import detach_option, require_standing
from dask_al.cli.options import cluster_options, force_option
from dask_al.cli.printing import echo
from dask_al.cli.root import group
from dask_al.core.errors import InputError, counted
from dask_al.labelling.wording import status_in_words


@group.command()
@click.argument("job")
@click.option("--out", required=True, metavar="DIR", help="A new folder, or earlier results.")
@click.option("--dry-run", is_flag=True, help="Only count the cells and estimate the time.")
@detach_option
@cluster_options
def run(
    job: str, out: str, dry_run: bool, detach: bool, cluster: str | None, workers: int | None
) -> None:
    """Run the experiments of a TOML job file, or continue them."""
    from dask_al.clusters.cluster import processes_unless_configured
    from dask_al.experiments.runner import Runner, forecast_in_words

    runner = Runner(job, out)
    if detach:
        require_standing(cluster)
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
@click.argument("output")
def cancel(output: str) -> None:
    """Stop the job that writes to OUTPUT: a folder of results, a pool or predictions."""
    stopped = dask_al.cancel(output)
    remark = "" if stopped else " The last one has ended already; `dask-al status` says how."
    click.echo(f"Cancelled {counted(stopped, 'job')}.{remark}", err=True)


@group.command()
@click.argument("folder", metavar="[POOL|OUTPUT]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
@click.option(
    "--recall", metavar="TARGET", help="The recall that a search should show.  [default: 0.9]"
)
@click.option("--cluster", metavar="ADDRESS|PROFILE.toml", help="List this scheduler's jobs.")
def status(folder: str | None, as_json: bool, recall: str | None, cluster: str | None) -> None:
    """Show how the labelling of a pool stands, or how the job does that writes to OUTPUT."""
    if (folder is None) == (cluster is None):
        raise click.UsageError("Name either a pool, a job's output or a --cluster.")
    found, words = _jobs_of(cluster) if folder is None else _status_of(folder, as_json, recall)
    echo(json.dumps(found, indent=2) if as_json else words)


def _status_of(place: str, advice: bool, recall: str | None) -> tuple[Any, str]:
    from dask_al.experiments.results.grids import holds_results
    from dask_al.storage import open_folder
    from dask_al.storage.job_records import detached_in_words, job_beside

    job, folder = job_beside(place), open_folder(place)
    if holds_results(folder):
        from dask_al.experiments.watching import job_in_words

        if recall is not None:
            raise InputError("--recall is for a pool, and this folder holds a job's results.")
        found = dask_al.job_status(place)
        return found, job_in_words(found)
    is_ingesting = job and job["alive"] and job["command"] == "ingest"
    # A pool may have been deleted since its job finished.
    needs_pool = job and job["state"] == "finished" and job["command"] in ("ingest", "autolabel")
    if job and not needs_pool and (is_ingesting or folder.read("zarr.json") is None):
        return job, detached_in_words(job)
    found = dask_al.open_pool(place).status(advice=advice, recall=recall)
    words = status_in_words(found, search_in_words(found))
    return (found | {"job": job}, f"{words}\n{detached_in_words(job)}") if job else (found, words)


def _jobs_of(cluster: str | None) -> tuple[Any, str]:
    from dask_al.clusters.detached import jobs_on_scheduler

    require_standing(cluster)
    with dask_al.use_cluster(cluster):
        jobs = jobs_on_scheduler()
    lines = [f"{j['state'].partition(':')[0]:<9}  {j['command']:<9}  {j['output']}" for j in jobs]
    return jobs, "\n".join(lines) or "The scheduler has had no detached job."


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
