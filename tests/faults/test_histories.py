"""Several people ingest, append, ask and label at once, on storage that fails.

DASK_AL_HISTORIES sets the number of histories on each kind of storage.
"""

import json
import os
import shutil
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import dask
import numpy as np
import pandas as pd
import pytest
import zarr
from zarr.storage import LocalStore, ObjectStore

import dask_al
from dask_al.storage import open_folder
from tests.faults.world import WRITE_FAULTS, Killed, World, fail_disk, fail_s3

HISTORIES = int(os.environ.get("DASK_AL_HISTORIES", "15"))
WRITERS = 3


@dataclass
class Record:
    """What the writers tried, and what they were told is stored."""

    tables: dict = field(default_factory=dict)  # by the highest value, which is each one's own
    ingested: list = field(default_factory=list)
    refused: list = field(default_factory=list)  # with the word that nothing was changed
    asked: list = field(default_factory=list)
    answers: dict = field(default_factory=dict)
    labelled: list = field(default_factory=list)


def new_table(world, record):
    """Its values are higher than those of all earlier tables."""
    first = 10 * len(record.tables)
    values = np.arange(first, first + world.random.randint(1, 9))
    table = pd.DataFrame({"id": [f"r{value}" for value in values], "x": values.astype(float)})
    record.tables[values[-1]] = table
    return table


def ingest(world, record, place):
    table = new_table(world, record)
    try:
        dask_al.open_pool(place)
        options = {"append": True}
    except dask_al.InputError:
        options = {"id": "id", "scale": "none", "chunk_rows": 4}
    try:
        dask_al.ingest(table, place, **options)
    except dask_al.InputError:
        record.refused.append(table.x.iloc[-1])
        raise
    record.ingested.append(table.x.iloc[-1])


def ask(world, record, place):
    record.asked += dask_al.open_pool(place).ask(2, strategy="random", model="parzen").ids


def label(world, record, place):
    """Answers for rows that were asked for, by anyone, or else for a row that may not exist."""
    ids = [i for i in record.asked if i not in record.labelled][:3]
    ids = ids or [world.random.choice(list(record.tables.values())).id[0]]
    answers = {i: record.answers.setdefault(i, world.random.choice("ab")) for i in ids}
    dask_al.open_pool(place).label(answers)
    record.labelled += ids


def work(world, record, place):
    for command in [ingest, *world.random.sample([ingest, ask], 2), label]:
        world.writer.killed, world.writer.outage = False, 0
        try:
            command(world, record, place)
        except (OSError, dask_al.InputError, Killed) as error:
            if "damaged" in str(error):
                raise


def logged_changes(place):
    folder = open_folder(place)
    names = sorted(name for name in folder.names("log") if name.endswith(".jsonl"))
    entries = [json.loads(folder.read(f"log/{name}").splitlines()[0]) for name in names]
    return [change for entry in entries for change in entry["changes"]]


def check(record, place, store):
    """Reads the rows through the zarr package, and the log as plain JSON."""
    assert dask_al.verify(place)
    changes = logged_changes(place)
    counts = [0] + [change["rows"] for change in changes if change["kind"] == "rows"]
    centre = changes[0]["layout"]["columns"][0]["centre"]
    values = zarr.open_array(store, path="features", mode="r")[:, 0] + centre
    assert len(values) == counts[-1]
    stored = [values[count - 1] for count in counts[1:]]
    assert len(set(stored)) == len(stored)
    assert set(record.ingested) <= set(stored)
    assert set(record.refused).isdisjoint(stored)
    expected = pd.concat([record.tables[highest] for highest in stored])
    assert values.tolist() == expected.x.tolist()
    assert zarr.open_array(store, path="id", mode="r")[:].tolist() == expected.id.tolist()
    logged_mean = [change["mean"][0] for change in changes if change["kind"] == "rows"][-1]
    assert logged_mean + centre == pytest.approx(expected.x.mean())

    marks = [mark for change in changes for mark in change.get("marks", [])]
    assert all(expected.id.iloc[row] == row_id for row, row_id, _, _ in marks)
    assert max(Counter((row, status) for row, _, status, _ in marks).values(), default=1) == 1
    assert len(set(record.asked)) == len(record.asked)
    assert set(record.asked) <= {row_id for _, row_id, status, _ in marks if status == "pending"}
    labels = dict(dask_al.open_pool(place).export()[["id", "label"]].values)
    assert set(record.labelled) <= set(labels)
    assert labels.items() <= record.answers.items()
    return len(stored)


def history(seed, storage, folder):
    world, record = World(seed), Record()
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="synchronous"):
        world.install(patch)
        if storage == "s3":
            place, store = "s3://test/pool", ObjectStore(fail_s3(world, patch), read_only=True)
        else:
            place, store = folder / "pool", LocalStore(folder / "pool", read_only=True)
            (place if seed % 2 else folder).mkdir(parents=True)
            fail_disk(world, patch)
        world.run([partial(work, world, record, place)] * WRITERS)
        # Nothing that is left may block the next ingest, once the dead have been silent for long.
        patch.setattr("dask_al.storage.heartbeat.SILENCE_SECONDS", 0)
        ingest(world, record, place)
        ingests = check(record, place, store)
    shutil.rmtree(folder, ignore_errors=True)
    unacknowledged = ingests - len(record.ingested)
    return world.faults + Counter(
        ingests=ingests - 1, unacknowledged=unacknowledged, labels=len(record.labelled)
    )


@pytest.mark.parametrize("storage", ["disk", "s3"])
def test_nothing_acknowledged_is_lost_and_nothing_is_stored_twice(storage, tmp_path):
    # Python and numba write their caches now, while the disk still works.
    dask_al.ingest(np.eye(3), tmp_path / "first").label({0: "a", 1: "b"})
    dask_al.open_pool(tmp_path / "first").ask(strategy="random", model="parzen")
    seen = Counter()
    for seed in range(HISTORIES):
        try:
            seen += history(seed, storage, tmp_path / str(seed))
        except Exception as error:
            error.add_note(f"The seed of this history is {seed}.")
            raise
    print(f"{HISTORIES:,} histories on {storage}: {dict(seen)}")
    assert all(seen[name] for name in [*WRITE_FAULTS, "ingests", "unacknowledged", "labels"])
