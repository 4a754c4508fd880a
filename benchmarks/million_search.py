"""One search among a million images, of which 0.04 % are bags, for docs/background/quality.md.

They are Fashion-MNIST's training images, from Debian's dataset-fashion-mnist. Each of the 54,000
that are no bags comes 19 times, moved by up to two pixels in 19 different ways. 400 bags come once,
each moved in one of those ways. The features are the first 64 principal components.
"""

import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
from scipy.ndimage import shift
from sklearn.decomposition import PCA

import dask_al
from benchmarks.large_pools.sources import fashion_images
from benchmarks.measure import heading, line

SHIFTS = sorted(product(range(-2, 3), repeat=2), key=lambda pair: np.hypot(*pair))[:19]
BAGS, EXAMPLES, COMPONENTS = 400, 3, 64
BATCH, LABELS, AUDIT = 25, 800, 10_000


def made_pool():
    """The features, which rows are bags, and the features of some further bags."""
    images, names = fashion_images()
    images = (images / np.float32(255)).reshape(-1, 28, 28)
    others, bags = images[names != "bag"], images[names == "bag"]
    pca = PCA(COMPONENTS, svd_solver="covariance_eigh").fit(others.reshape(len(others), -1))

    def features(some, move):
        return pca.transform(shift(some, (0, *move), order=0).reshape(len(some), -1))

    parts = [features(others, move) for move in SHIFTS]
    parts += [features(bags[at : BAGS : len(SHIFTS)], move) for at, move in enumerate(SHIFTS)]
    order = np.random.default_rng(0).permutation(size := sum(map(len, parts)))
    return np.vstack(parts)[order], order >= size - BAGS, features(bags[-EXAMPLES:], (0, 0))


def main():
    X, is_bag, examples = made_pool()
    with tempfile.TemporaryDirectory() as folder:
        pool = dask_al.ingest(X, Path(folder, "pool"), scale="none")

        def answer(sheet):
            pool.label({row: "bag" if is_bag[int(row)] else "other" for row in sheet.ids})

        pool.set_costs({"bag": 100, "other": 1})
        pool.hint("bag", rows=examples)
        print(f"{len(X):,} rows, of which {100 * is_bag.mean():.3f} % are bags.")
        heading("Labels", "Found", "True recall", "Seconds for the last ask")
        for labels in range(BATCH, LABELS + 1, BATCH):
            start = time.perf_counter()
            sheet = pool.ask(BATCH, find="bag")
            seconds = time.perf_counter() - start
            answer(sheet)
            if labels in (25, 100, 200, 400, 600, 800):
                found = pool.status(advice=False)["classes"]["bag"]
                line(labels, found, f"{found / BAGS:.2f}", f"{seconds:.1f}")
        price = pool.status(advice=False)["search"]["bag"]["audit_labels"]
        answer(pool.audit(AUDIT))
        print(f"\nShowing a recall of 90 % would take {price:,} audit labels.")
        print(f"An audit of {AUDIT:,} rows gives {pool.evaluate()['found']['bag']}.")
