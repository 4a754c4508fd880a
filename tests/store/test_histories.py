"""Several people ingest, overwrite, ask, audit, rename and label at once, on storage that fails.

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
from tests.support.world import WRITE_FAULTS, Killed, World, fail_disk, fail_s3

HISTORIES = int(os.environ.get("DASK_AL_HISTORIES", "15"))
WRITERS = 3
NEW_POOL = {"id": "id", "scale": "none", "chunk_rows": 4}


@dataclass
class Record:
    """What the writers tried, and what they were told is stored."""

    tables: dict = field(default_factory=dict)  # by the highest value, which is each one's own
    ingested: list = field(default_factory=list)
    refused: list = field(default_factory=list)  # with the word that nothing was changed
    lines: list = field(default_factory=list)  # of all sheets, each filled in at once
    labelled: list = field(default_factory=list)
    renames: int = 0


def new_table(world, record, others=()):
    """Its own values are higher than those of all earlier tables, and come last."""
    first = 10 * len(record.tables)
    values = np.array([*others, *range(first, first + world.random.randint(1, 9))])
    table = pd.DataFrame({"id": [f"r{value}" for value in values], "x": values.astype(float)})
    record.tables[values[-1]] = table
    return table


def send(record, table, place, **options):
    try:
        dask_al.ingest(table, place, **options)
    except dask_al.InputError:
        record.refused.append(table.x.iloc[-1])
        raise
    record.ingested.append(table.x.iloc[-1])


def ingest(world, record, place):
    table = new_table(world, record)
    try:
        dask_al.open_pool(place)
        options = {"append": True}
    except dask_al.InputError:
        options = NEW_POOL
    send(record, table, place, **options)


def overwrite(world, record, place):
    """With the rows that the pool has now in another order, or with only some of them."""
    dask_al.open_pool(place)
    stored = [int(x) for x in replayed(record, logged_changes(place))[1].x]
    others = world.random.sample(stored, len(stored) - (world.random.random() < 0.3))
    options = NEW_POOL | {"chunk_rows": world.random.choice([3, 4, 50]), "overwrite": True}
    send(record, new_table(world, record, others), place, **options)


def fill_in(world, record, sheet):
    for row_id, reference in zip(sheet.ids, sheet.reasons["ref"], strict=True):
        record.lines.append({"id": row_id, "ref": reference, "label": world.random.choice("ab")})


def ask(world, record, place):
    fill_in(world, record, dask_al.open_pool(place).ask(2, strategy="random", model="parzen"))


def audit(world, record, place):
    pool = dask_al.open_pool(place)
    if pool.status(advice=False)["audit"] and world.random.random() < 0.5:
        pool.train_on_audit()
    else:
        fill_in(world, record, pool.audit(2, model="parzen"))


def rename(world, record, place):
    pool = dask_al.open_pool(place)
    pool.set_costs({"a": 1, "b": 1})
    pool.set_costs(rename={"a": "b", "b": "a"})
    record.renames += 1


def label(world, record, place):
    """Sends back some lines of anyone's sheets, perhaps for the second time."""
    lines = world.random.sample(record.lines, min(len(record.lines), 3))
    if lines:
        dask_al.open_pool(place).label(pd.DataFrame(lines))
        record.labelled += lines


def work(world, record, place):
    rebuild = ingest if str(place).startswith("s3") else overwrite  # S3 cannot be overwritten
    middle = world.random.sample([ingest, rebuild, rebuild, ask, ask, audit, rename, label], 3)
    for command in [ingest, *middle, label]:
        world.writer.killed, world.writer.outage = False, 0
        try:
            command(world, record, place)
        except (OSError, dask_al.InputError, Killed) as error:
            if "damaged" in str(error) or "is missing" in str(error):
                raise


def logged_changes(place):
    folder = open_folder(place)
    names = sorted(name for name in folder.names("log") if name.endswith(".jsonl"))
    entries = [json.loads(folder.read(f"log/{name}").splitlines()[0]) for name in names]
    return [change for entry in entries for change in entry["changes"]]


def replayed(record, changes):
    """The tables that the log has, the rows that they leave, and the ids that were ever dropped."""
    stored, rows, dropped, is_new = [], pd.DataFrame({"id": [], "x": []}), set(), True
    for change in changes:
        if change["kind"] == "layout":
            centre, is_new = change["layout"]["columns"][0]["centre"], True
        elif change["kind"] == "rows" and is_new:
            stored.append(round(change["high"][0] + centre))
            dropped |= set(rows.id) - set(record.tables[stored[-1]].id)
            rows, is_new = record.tables[stored[-1]], False
        elif change["kind"] == "rows":
            added = (change["mean"][0] + centre) * change["rows"] - rows.x.sum()
            mean = added / (change["rows"] - len(rows))
            stored.append(min(highest for highest in record.tables if highest > mean - 0.01))
            rows = pd.concat([rows, record.tables[stored[-1]]])
    return stored, rows, dropped


def check_rows(record, changes, store):
    """Reads the rows through the zarr package."""
    stored, expected, dropped = replayed(record, changes)
    assert len(set(stored)) == len(stored)
    assert set(record.ingested) <= set(stored)
    assert set(record.refused).isdisjoint(stored)
    centre = [c["layout"] for c in changes if c["kind"] == "layout"][-1]["columns"][0]["centre"]
    values = zarr.open_array(store, path="features", mode="r")[:, 0] + centre
    assert values.tolist() == expected.x.tolist()
    assert zarr.open_array(store, path="id", mode="r")[:].tolist() == expected.id.tolist()
    return stored, expected, dropped


def check_labels(record, changes, pool, rows, dropped):
    """An answer must have followed every swap of the classes since its row was handed out."""
    kinds = [change["kind"] for change in changes]
    assert kinds.count("rename") >= record.renames
    start = max((at for at, kind in enumerate(kinds) if kind == "overwrite"), default=0)
    marks = [m for c in changes[start:] for m in c.get("marks", []) + c.get("audit-marks", [])]
    assert all(rows.id.iloc[row] == row_id for row, row_id, _, _ in marks)
    handed_out = [line["id"] for line in record.lines if line["id"] not in dropped]
    assert len(set(handed_out)) == len(handed_out)
    meant = set()
    for line in record.lines:
        code = line["ref"].partition("n")[0]
        made = max(at for at, change in enumerate(changes) if code in change.get("refs", ()))
        swaps = kinds[made:].count("rename")
        meant.add((line["id"], "ab"[("ab".index(line["label"]) + swaps) % 2]))
    status = pool.status(advice=False)
    tables = [pool.export(), *([pool.export(audit=True)] if status["audit"] else [])]
    labels = dict(pd.concat(tables)[["id", "label"]].values)
    assert {line["id"] for line in record.labelled} <= set(labels)
    assert {pair for pair in labels.items() if pair[0] not in dropped} <= meant
    open_rows = set(status["pending_ids"])
    if status["audit"]:
        open_rows |= set(pool.audit(unanswered=True).ids)
    assert set(handed_out) <= open_rows | set(labels)


def check(record, place, store):
    assert dask_al.verify(place)
    changes = logged_changes(place)
    stored, rows, dropped = check_rows(record, changes, store)
    check_labels(record, changes, dask_al.open_pool(place), rows, dropped)
    kinds = Counter(change["kind"] for change in changes)
    return Counter(
        {kind: kinds[kind] for kind in ("overwrite", "rename", "audit")},
        ingests=len(stored) - 1,
        unacknowledged=len(stored) - len(record.ingested),
        labels=len(record.labelled),
    )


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
        done = check(record, place, store)
    shutil.rmtree(folder, ignore_errors=True)
    return world.faults + done


@pytest.mark.parametrize("storage", ["disk", "s3"])
def test_nothing_acknowledged_is_lost_and_nothing_is_stored_twice(storage, tmp_path):
    # Python and numba write their caches now, while the disk still works.
    dask_al.ingest(np.eye(3), tmp_path / "first").label({0: "a", 1: "b"})
    dask_al.open_pool(tmp_path / "first").ask(strategy="random", model="parzen")
    dask_al.open_pool(tmp_path / "first").release(pending=True)
    dask_al.open_pool(tmp_path / "first").audit(1, model="parzen")
    seen = Counter()
    for seed in range(HISTORIES):
        try:
            seen += history(seed, storage, tmp_path / str(seed))
        except Exception as error:
            error.add_note(f"The seed of this history is {seed}.")
            raise
    print(f"{HISTORIES:,} histories on {storage}: {dict(seen)}")
    done = ["ingests", "unacknowledged", "labels", "rename", "audit"]
    assert all(seen[name] for name in [*WRITE_FAULTS, *done])
    assert seen["overwrite"] or storage == "s3"
