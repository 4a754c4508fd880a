"""The tables and cost files that jobs/leaderboard.toml names."""

from pathlib import Path

import pandas as pd

FOLDER = Path("build/large-pools")


def source_table(source):
    path = FOLDER / "sources" / f"{source.__name__}.parquet"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        source().to_parquet(path)
    return pd.read_parquet(path)


def write_files(name, problem):
    table = problem.table(source_table(problem.source))
    table.to_parquet(FOLDER / f"{name}.parquet", index=False)
    problem.costs(table.label.unique()).to_csv(FOLDER / f"{name}.csv", index=False)
