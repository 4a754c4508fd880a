"""Hands a command's work to a Dask scheduler, for --detach."""

from collections.abc import Callable
from typing import Any

import click

import dask_al
from dask_al.core.errors import InputError
from dask_al.storage.folder import is_s3, local_path

detach_option = click.option(
    "--detach", is_flag=True, help="Leave the job running on a standing scheduler."
)


def require_standing(cluster: str | None) -> None:
    """Refuses a cluster that this program would start, before it does."""
    from dask_al.clusters.cluster import profile_for

    if cluster and (cluster == "threads" or not profile_for(cluster).address):
        raise InputError("--detach needs the address of a scheduler that runs by itself.")


def absolute(path: str) -> str:
    """A path as the scheduler needs it, since that has a working folder of its own."""
    if is_s3(path):
        return path
    found = str(local_path(path).absolute()) + "/" * path.endswith("/")
    if found.startswith(("/dev/fd/", "/dev/std", "/proc/")):
        raise InputError(f"A detached job cannot use {path}, which belongs to this program.")
    return found


def with_absolute_encoder(options: dict[str, Any]) -> dict[str, Any]:
    from dask_al.columns.text.column import located

    return options | {"encoder": options["encoder"] and located(options["encoder"])}


def detach(
    work: Callable[[], object], output: str, cluster: str | None, workers: int | None
) -> None:
    from dask_al.clusters.detached import submit_command

    require_standing(cluster)
    with dask_al.use_cluster(cluster, workers):
        submit_command(str(click.get_current_context().info_name), output, work)


def forget_ended(output: str) -> None:
    from dask_al.storage import job_records  # not at start-up, which every ask waits for

    job_records.forget_ended(output)
