"""An ingest's checks that span partitions: of the labels, and of the ids."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from dask_al.columns.schema import Schema
from dask_al.core.annotations import require_room_for
from dask_al.core.errors import InputError
from dask_al.core.executor import Executor
from dask_al.core.progress import notes
from dask_al.features.survey import IdSink, Survey
from dask_al.ingestion.id_index import Spiller, index_new_ids
from dask_al.ingestion.repeated_ids import require_no_repeat
from dask_al.store.ids import IdChunks
from dask_al.store.staging import Staging

ClassOf = Callable[[str], str]  # from a label in a table


@dataclass(frozen=True)
class IngestChecks:
    staging: Staging
    old: IdChunks | None  # the ids that the pool has already
    class_of: ClassOf
    executor: Executor

    def sink_for(self) -> Callable[[int], IdSink]:
        return partial(Spiller, self.staging)

    def check(self, schema: Schema, found: Survey) -> None:
        problems, id_column = found.statistics.problems, schema.id_column
        if id_column is None and any(table.has_own_index for table in found.partitions.firsts):
            notes.warning("Ids will be row numbers from 0, and not the data frame's index.")
        with problems.about("the labels"):
            self._check_labels(found)
        if id_column and id_column not in problems and found.is_whole:
            spills = [
                spill for summary in found.statistics.summaries for spill in summary.ids.files
            ]
            start, parts = self.staging.start, found.partitions.parts
            hashes = index_new_ids(
                self.staging, spills, self.old, start + found.rows, self.executor
            )
            if len(hashes):
                with problems.about(id_column):
                    require_no_repeat(hashes, parts, id_column, self.old, start, self.executor)

    def _check_labels(self, found: Survey) -> None:
        require_room_for(found.statistics.labels)
        for name, place in found.statistics.classes.items():
            try:
                self.class_of(name)
            except InputError as error:
                raise InputError(f"{place()}: {error}") from None
