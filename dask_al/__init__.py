"""Cost-sensitive active learning on pools larger than memory.

The names in `__all__` are the public interface. Submodules are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dask_al.core.errors import ClusterError, InputError, StorageError
from dask_al.core.version import __version__

if TYPE_CHECKING:
    from dask_al.engine.cluster import use_cluster
    from dask_al.engine.in_place import score, select
    from dask_al.experiments.results.labelled import open_results
    from dask_al.experiments.runner import forecast, run, submit
    from dask_al.experiments.watching import cancel, job_status
    from dask_al.kernels.gain import best_gain, opal_gain
    from dask_al.labelling.ingest import ingest
    from dask_al.labelling.project import Project, open_pool
    from dask_al.reporting.report import report
    from dask_al.reporting.verify import verify
    from dask_al.tables.sheet import Sheet

__all__ = [
    "ClusterError",
    "InputError",
    "Project",
    "Sheet",
    "StorageError",
    "__version__",
    "best_gain",
    "cancel",
    "forecast",
    "ingest",
    "job_status",
    "opal_gain",
    "open_pool",
    "open_results",
    "report",
    "run",
    "score",
    "select",
    "submit",
    "use_cluster",
    "verify",
]

# Imported on first use, so that the command line starts without numba, Dask or Zarr.
_HOMES = {
    "Project": "labelling.project",
    "Sheet": "tables.sheet",
    "best_gain": "kernels.gain",
    "cancel": "experiments.watching",
    "forecast": "experiments.runner",
    "ingest": "labelling.ingest",
    "job_status": "experiments.watching",
    "opal_gain": "kernels.gain",
    "open_pool": "labelling.project",
    "open_results": "experiments.results.labelled",
    "report": "reporting.report",
    "run": "experiments.runner",
    "score": "engine.in_place",
    "select": "engine.in_place",
    "submit": "experiments.runner",
    "use_cluster": "engine.cluster",
    "verify": "reporting.verify",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dask_al' has no attribute {name!r}")
    return getattr(import_module(f"dask_al.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
