"""The data and the jobs of the search benchmark."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import dask_al
from benchmarks.large_pools import sources
from benchmarks.large_pools.files import source_table

FOLDER = Path("build/searches")
RUNS, BATCH, TRAIN, MISS = 3, 10, 0.6, 100
MOST_ROWS, SHARE = 30_000, 0.005  # of a table, and of its rare class
COMMON = {"runs": RUNS, "tau": 1 / (1 + MISS)}


class LikeliestByLogistic(dask_al.Strategy):
    """The baseline: the plain top rows of scikit-learn's logistic regression.

    A sentence counts as a row of the class.
    """

    spread_batches = uses_sample = False

    def scorer(self, context):
        sentences = [hint.features for hint in context.pool.hints]
        X = np.vstack([context.X, *sentences])
        y = [not context.classes[label].startswith("not ") for label in context.y]
        if all(y := y + [True] * len(sentences)):
            return lambda rows: rows @ X.mean(axis=0)
        return LogisticRegression(max_iter=1000).fit(X, y).decision_function


def corpus_pool(topic):
    """A corpus is embedded once, and serves all its topics."""
    if not (path := FOLDER / f"{topic.corpus.__name__}.zarr").exists():
        dask_al.ingest(
            source_table(topic.corpus).rename(columns={"label": "topic"}),
            path,
            text="text",
            keep="topic",
        )
    return path


def topic_entry(name, topic, hint=None):
    entry = {"pool": str(corpus_pool(topic)), "label": "topic", "positive": topic.name}
    rare = (source_table(topic.corpus).label == topic.name).sum()
    return entry | {"as": name} | ({"hint": hint} if hint else {}), rare


def table_entry(name, rarity):
    whole = source_table(rarity.source).drop(columns=list(rarity.without))
    is_rare = whole.label == rarity.name
    others = whole[~is_rare].sample(min((~is_rare).sum(), MOST_ROWS), random_state=0)
    rare = whole[is_rare].sample(min(is_rare.sum(), round(SHARE * len(others))), random_state=0)
    table = pd.concat([others.assign(label=f"not {rarity.name}"), rare])
    FOLDER.mkdir(parents=True, exist_ok=True)
    table.to_parquet(path := FOLDER / f"{name}.parquet", index=False)
    entry = {"path": str(path), "label": "label", "positive": rarity.name}
    if rarity.source in (sources.fashion, sources.glyphs):
        entry["scale"] = "none"
    return entry | {"category": [c for c in ("carrier", "dvcat") if c in table]}, len(rare)


def hint_job(topics, start):
    """The default strategy, from nothing or from one of the topics' two sentences."""
    entries = [topic_entry(name, t, getattr(t, start, None))[0] for name, t in topics.items()]
    protocol = {"batch": 25, "checkpoints": [25, 50, 100, 300]}
    return COMMON | protocol | {"strategies": ["auto"], "datasets": entries}


def search_job(entries, first_labels):
    """Its checkpoints are at R / 2, R and 2 R labels, for R rare rows in the pool."""
    datasets = [entry | {"label_budget": round(2 * TRAIN * rare)} for entry, rare in entries]
    strategies = [
        {"name": "auto", "as": "find", "find": True},
        {"name": LikeliestByLogistic(), "as": "logistic"},
    ]
    protocol = {"batch": BATCH, "checkpoints": [1, 2, 4], "first_labels": first_labels}
    return COMMON | protocol | {"strategies": strategies, "datasets": datasets}
