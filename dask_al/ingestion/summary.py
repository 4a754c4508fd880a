"""What an ingest says about the pool that it has made."""

from collections import Counter

from dask_al.columns.numeric import Boolean, Number
from dask_al.core.errors import counted, listed
from dask_al.core.progress import notes
from dask_al.store.state import State

_MOST_LISTED = 100


def log_summary(state: State) -> None:
    schema = state.schema
    notes.info(
        f"{state.folder} holds {counted(state.size, 'row')}, "
        f"{counted(len(schema.features), 'feature')} and {counted(len(state.labels), 'label')}."
    )
    if by_class := Counter(state.labels.values()):
        notes.info(f"Labels by class: {dict(by_class.most_common(20))}.")
    # A table may have thousands of these, so they share a line.
    titles: dict[type, str] = {Number: f"Numbers (scale {schema.scaling})", Boolean: "Booleans"}
    for kind, title in titles.items():
        if names := [column.name for column in schema.columns if type(column) is kind]:
            notes.info(f"{title}: {listed(names, _MOST_LISTED)}.")
    for column in schema.columns:
        if type(column) not in titles:
            notes.info(column.describe())
    varied = (c for c in schema.numeric if state.moments.variance[schema.slices[c.name].start] > 0)
    if far := [column.name for column in varied if column.tails == "log"]:
        notes.info(f"Far values, which would flatten the others, are drawn in: {listed(far)}.")
    if missing := [f"{c.name!r} {c.gaps:,}" for c in schema.numeric if c.gaps]:
        shown = ", ".join(missing[:_MOST_LISTED])
        notes.info(
            f"Missing values, filled with the mean and flagged in an extra feature: {shown}."
        )
