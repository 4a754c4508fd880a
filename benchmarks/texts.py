"""The default encoder beside its full weights, which releases up to 0.7.0 used.

It compares their time and the default strategy's loss, and times a rebuild.
"""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

import dask_al
from benchmarks.large_pools.files import source_table
from benchmarks.measure import cpu_seconds, heading, line
from benchmarks.searches import corpora
from dask_al.columns.text.sentence_models import DEFAULT_ENCODER, pinned_revision

CORPORA = [corpora.noun_definitions, corpora.verb_definitions, corpora.sayings]
CORPORA += [corpora.package_summaries]
TEXTS, CLASSES = 3000, 8
JOB = {"runs": 20, "batch": 25, "checkpoints": [50, 100, 200], "strategies": "auto"}


def full_weights(folder):
    revision, files = pinned_revision(DEFAULT_ENCODER), ["onnx/model.onnx", "*.json"]
    found = snapshot_download(DEFAULT_ENCODER, revision=revision, allow_patterns=files)
    return shutil.copytree(found, folder / "full")


def commonest_classes(corpus):
    table = source_table(corpus).drop_duplicates("text")
    return table[table.label.isin(table.label.value_counts().index[:CLASSES])].head(TEXTS)


def main():
    heading("Texts", "Full weights: a CPU second", "Default", "Speed-up", "Rebuild", "Loss: ratio")
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        encoders = {"full": full_weights(folder), "default": None}
        for encoder in encoders.values():  # loads the models, and all else that is loaded once
            first = commonest_classes(CORPORA[0])[:10]
            dask_al.ingest(
                first, folder / "first", text="text", label="label", encoder=encoder, overwrite=True
            )
        for corpus in CORPORA:
            table, name = commonest_classes(corpus).reset_index(drop=True), corpus.__name__
            ingest = partial(dask_al.ingest, table, text="text", label="label")
            paths = {key: folder / f"{name}-{key}" for key in encoders}
            full, default = (
                cpu_seconds(partial(ingest, paths[key], encoder=encoder))
                for key, encoder in encoders.items()
            )
            rebuild = cpu_seconds(partial(ingest, paths["default"], overwrite=True))
            pools = [{"pool": str(path), "as": key} for key, path in paths.items()]
            with dask_al.use_cluster("local"):
                results = dask_al.run(JOB | {"datasets": pools}, folder / name)
            losses = results.loss.mean(["costs", "strategy", "checkpoint"]).to_numpy()
            ratios.append(1 + (losses[1] - losses[0]) / losses[0].mean())
            speeds = (f"{len(table) / time:.0f}" for time in (full, default))
            line(
                name,
                *speeds,
                f"{full / default:.2f}",
                f"{len(table) / rebuild:.0f}",
                f"{ratios[-1].mean():.3f}",
            )
    error = np.std(ratios, ddof=1) / np.sqrt(np.size(ratios))
    print(f"\nThe mean ratio is {np.mean(ratios):.3f}, with a standard error of {error:.3f}.")
