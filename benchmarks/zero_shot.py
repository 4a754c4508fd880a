"""A real machine labeller: flan-t5-base says whether WordNet's definitions are of animals.

Its labels are model-labelled. WordNet's own classes stand in for the person who rechecks, and
judge the results. It needs the Debian package wordnet-base. TORCH_PYTHON must name a Python with
torch and transformers, which need an older tokenizers than dask-al does.
"""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import dask_al
from benchmarks.large_pools.sources import SHARE
from benchmarks.measure import heading, line

ANIMALS = "05"  # the number of their lexicographer file
POOL_ROWS, TEST_ROWS, LABELS, BATCH, RUNS = 4000, 4000, 300, 25, 3
MISS = 10


def definitions():
    lines = pd.Series((SHARE / "wordnet/data.noun").read_text().splitlines())
    lines = lines[~lines.str.startswith(" ")].sample(POOL_ROWS + TEST_ROWS, random_state=0)
    texts = [line.partition("|")[2].partition('; "')[0].strip() for line in lines]
    truth = np.where([line.split()[1] == ANIMALS for line in lines], "animal", "other")
    return pd.DataFrame({"text": texts}), truth


def zero_shot_labeller():
    command = [os.environ["TORCH_PYTHON"], "-P", Path(__file__).with_name("flan_t5.py")]
    model = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    @cache
    def label(text):
        question = "Is this the definition of an animal? Answer yes or no."
        print(f"Definition: {text} {question}", file=model.stdin, flush=True)
        return {"yes": "animal", "no": "other"}[model.stdout.readline().strip()]

    return lambda rows: list(map(label, rows.text))


def relative_loss(predicted, truth):
    prices = np.where(truth == "animal", MISS, 1)
    constant = min(prices[truth != name].sum() for name in ("animal", "other"))
    return prices[np.asarray(predicted) != truth].sum() / constant


def main():
    (table, truth), machine = definitions(), zero_shot_labeller()
    test, test_truth = table[POOL_ROWS:], truth[POOL_ROWS:]

    def person(rows):
        return truth[rows.id.astype(int)]

    def by_person(pool, count, **options):
        sheet = pool.ask(count, **options).to_pandas()
        pool.label(sheet.assign(label=person(sheet)), labeller="person")

    def by_machine(pool, **options):
        pool.autolabel(machine, BATCH, batch=BATCH, **options)

    def rechecked(pool, seed):
        by_machine(pool, seed=seed)
        by_person(pool, BATCH // 5, recheck=True, seed=seed)

    rounds = {
        "Model-labelled, random rows": lambda p, s: by_machine(p, seed=s, strategy="random"),
        "Model-labelled, chosen rows": lambda p, s: by_machine(p, seed=s),
        "The same, with a fifth rechecked": rechecked,
        "True labels, random rows": lambda p, s: by_person(p, BATCH, seed=s, strategy="random"),
        "True labels, chosen rows": lambda p, s: by_person(p, BATCH, seed=s),
        "As many true labels as rechecks, chosen": lambda p, s: by_person(p, BATCH // 5, seed=s),
    }
    with tempfile.TemporaryDirectory() as name:
        # The test rows are skipped rows of the pool, so that they are embedded only once.
        path, test_rows = Path(name) / "pool", np.arange(POOL_ROWS, len(table))
        whole = dask_al.ingest(table, path, text="text")
        whole.set_costs({"animal": MISS, "other": 1})
        whole.skip(test_rows)
        heading(f"{LABELS} labels", "Loss", "Its range over the runs", "Wrong labels")
        for title, one_round in rounds.items():
            losses, wrong = [], []
            for seed in range(RUNS):
                pool = dask_al.open_pool(shutil.copytree(path, Path(name) / f"{title}{seed}"))
                for _ in range(LABELS // BATCH):
                    one_round(pool, seed)
                losses.append(relative_loss(pool.predict().prediction[test_rows], test_truth))
                wrong.append(np.mean((labels := pool.export()).label != person(labels)))
            spread = f"{min(losses):.2f} to {max(losses):.2f}"
            line(title, f"{np.mean(losses):.2f}", spread, f"{100 * np.mean(wrong):.0f} %")
    some = slice(600)
    own = relative_loss(answers := np.array(machine(test[some])), test_truth[some])
    errors = pd.Series(answers != test_truth[some]).groupby(test_truth[some]).mean()
    print(f"\nThe machine itself has a loss of {own:.2f}, and errs on {errors.round(3).to_dict()}.")
