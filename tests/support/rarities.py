"""Pools with a rare class, and a search through them."""

import numpy as np
import pandas as pd

import dask_al

TOPICS = {
    "food": "bread cheese soup apple dinner kitchen recipe butter",
    "sport": "football referee stadium tennis league coach racing trophy",
    "law": "court judge lawyer verdict appeal contract witness statute",
    "travel": "airport hotel luggage ticket journey island passport railway",
}


def rare_clusters(size=3000, clusters=1, members=30, width=4, seed=0):
    """Ordinary rows, and then tight clusters of rare ones far from those and from each other."""
    generator = np.random.default_rng(seed)
    centres = 6 * np.array([1, -1, 1])[:clusters, None] * np.eye(width)[[0, 0, 1][:clusters]]
    rare = np.repeat(centres, members, axis=0)
    rare = rare + 0.3 * generator.standard_normal(rare.shape)
    rows = np.vstack([generator.standard_normal((size - len(rare), width)), rare])
    return rows, np.where(np.arange(size) < size - len(rare), "ok", "rare")


def texts(size=1500, seed=0):
    """One text in fifty is about food. Each also has a number that tells nothing."""
    generator = np.random.default_rng(seed)
    topics = generator.choice(list(TOPICS), size, p=[0.02, 0.33, 0.33, 0.32])
    notes = [" ".join(generator.choice(TOPICS[topic].split(), 4)) for topic in topics]
    table = pd.DataFrame({"note": notes, "length": generator.lognormal(size=size).round(2)})
    return table, np.where(topics == "food", "food", "other")


def text_pool(path, **options):
    table, truth = texts()
    return dask_al.ingest(table, path, text="note", encoder="hashing", **options), truth


def answer(pool, sheet, truth):
    """Label a sheet whose ids are row numbers. Returns its answers."""
    answers = truth[np.array(sheet.ids, int)]
    pool.label(dict(zip(sheet.ids, answers, strict=True)))
    return answers


def search(pool, truth, rounds, batch=16, **settings):
    return np.concatenate([answer(pool, pool.ask(batch, **settings), truth) for _ in range(rounds)])
