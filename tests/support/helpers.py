"""Small pools, and ways to look at them."""

import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np

from dask_al.core.costs import Costs
from dask_al.core.pool import MemoryPool
from dask_al.core.settings import Settings
from dask_al.query.label_state import LabelState
from dask_al.query.plan import QueryPlan
from dask_al.storage import log, open_folder

FIXTURES = Path(__file__).parent.parent / "fixtures"

# A worked example: seven rows, the labels of three, and the four others.
LINE = np.array([[0], [0.15], [0.3], [0.5], [0.6], [0.85], [1]])
LABELS, FREE = {0: 0, 2: 0, 6: 1}, [1, 3, 4, 5]


def clusters(size, width=3, seed=0):
    """Rows from six clusters, half of which are positive."""
    generator = np.random.default_rng(seed)
    centres = 2.5 * generator.standard_normal((6, width))
    member = generator.integers(6, size=size)
    rows = centres[member] + generator.standard_normal((size, width))
    return rows.astype(np.float32), member % 2 == 1


def label_state(positive, rows, tau=0.25):
    labels = {int(row): "yes" if positive[row] else "no" for row in rows}
    return LabelState.of(labels, Costs.from_tau("yes", "no", tau))


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def contents(folder):
    """Every file that matters in a folder. Derived values are only a cache."""
    files = (path for path in folder.rglob("*") if path.is_file() and "derived" not in path.parts)
    return {path: path.read_bytes() for path in files}


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


def blobs(size, classes=4, width=3, seed=0):
    """Overlapping clusters, each a class of its own, with uneven costs that vary a hundredfold."""
    generator = np.random.default_rng(seed)
    centres, truth = 1.5 * generator.standard_normal((classes, width)), np.arange(size) % classes
    rows = (centres[truth] + generator.standard_normal((size, width))).astype(np.float32)
    return rows, truth, 100 ** generator.random((classes, classes)) * (1 - np.eye(classes))


def by_name(matrix):
    return {(str(t), str(p)): cost for (t, p), cost in np.ndenumerate(matrix)}


def query_context(rows, known, **settings):
    """What a strategy would be given. Its `model` is fitted on the labels in `known`."""
    pool, settings = MemoryPool(rows), Settings.of({"strategy": "random"} | settings)
    plan = QueryPlan.of(known, settings, pool)
    plan.chunk_scorer_for(pool)
    return plan.context


def pool_files(folder):
    """A pool's arrays as bytes, and its log without the fields that are random or name a time."""
    files = {path.relative_to(folder): data for path, data in contents(folder).items()}
    arrays = {
        path: data for path, data in files.items() if path.parts[0] != "log" and path.parts[1:]
    }
    changes = [change for entry in log.entries(open_folder(folder), 0) for change in entry.changes]
    return arrays, [change | {"data_version": None, "staged": None} for change in changes]
