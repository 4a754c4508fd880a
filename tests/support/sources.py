"""A table in each form of source, and ways to see what an ingest made of a source."""

import tempfile
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import xarray as xr

import dask_al
from tests.support.helpers import write

ROLES = {"id": "id", "label": "truth", "keep": "note", "price": "fee", "chunk_rows": 16}


def stored(tmp_path, source, **options):
    """The new pool, as xarray reads it."""
    path = tempfile.mkdtemp(dir=tmp_path) + "/pool"
    dask_al.ingest(source, path, **{"scale": "none"} | options)
    return xr.open_zarr(path, consolidated=False, chunks=None)


def columns(tmp_path, source, **options):
    """Each feature's values, by its name."""
    pool = stored(tmp_path, source, **options)
    return pd.DataFrame(pool.features.values, columns=pool.feature.values.tolist()).to_dict("list")


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def claims(size=200):
    generator = np.random.default_rng(0)
    rows = np.arange(size)
    return pd.DataFrame(
        {
            "id": [f"{row:07}" for row in rows],
            "amount": np.where(rows % 7 == 3, np.nan, generator.normal(50, 9, size).round(2)),
            "city": generator.choice(["Oslo", "Köln", "Rome, Lazio"], size),
            "day": generator.choice(["2024-01-31", "2023-05-06"], size),
            "note": [f'line {row}\nsays "so"' for row in rows],
            "fee": 1 + rows % 3,
            "truth": np.where(rows % 40 == 9, np.where(rows % 80 == 9, "bad", "ok"), None),
        }
    )


def saved(table, folder, form):
    """The table as a source of this form."""
    folder.mkdir()
    pieces = [table[start : start + 17] for start in range(0, len(table), 17)]
    if form == "csv":
        table.to_csv(source := folder / "t.csv", index=False)
    elif form == "jsonl":
        table.to_json(source := folder / "t.jsonl", orient="records", lines=True)
    elif form == "row groups":
        table.to_parquet(source := folder / "t.parquet", row_group_size=13)
    elif form == "glob":
        for number, piece in enumerate(pieces):
            piece.to_csv(folder / f"part-{number}.csv.gz", index=False)
        source = str(write(folder / "other.txt", "no table").with_name("part-*.gz"))
    elif form == "folder":
        for number, piece in enumerate(pieces):
            piece.to_parquet(folder / f"part.{number}.parquet", index=False)
        source = folder
    else:
        source = dd.from_pandas(table, npartitions=9) if form == "dask" else table
    return source
