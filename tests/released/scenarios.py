"""Uses of release 0.2.0's public interface, and the answers that they get.

This file runs alone, under any release. With the Python of an installation of 0.2.0, and no other,

    python tests/released/scenarios.py record

writes `answers.json.gz`, `results.tar.xz` and `pickles.tar.xz`. Under any release,

    python tests/released/scenarios.py print [SCENARIO ...]

prints each answer with all its digits, so that two releases can be compared on one machine.

A scenario yields pairs of a name and an answer. Messages are no answers. No pick may depend on
rounding, so check a new scenario with NUMBA_CPU_NAME=generic and OPENBLAS_CORETYPE=Nehalem.
"""

import contextlib
import csv
import gc
import gzip
import inspect
import io
import json
import logging
import math
import pickle
import random
import shutil
import signal
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from click.testing import CliRunner
from distributed import Client, LocalCluster
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import dask_al
from dask_al.cli import group

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "fixtures"

TWO_CLASS_STRATEGIES = [
    *("opal", "cspal", "opal-centred", "uncertainty", "uncertainty-self-training", "certainty"),
    *("margineantu", "chapelle", "zhao"),
]
# In 0.2.0 these made `model=auto` ignore the costs, so their predictions are not compared.
CORRECTED = ["alce", "distance", "entropy", "information-density", "hierarchical"]
STRATEGIES = [
    *TWO_CLASS_STRATEGIES,
    *CORRECTED,
    *("auto", "fresh-margin", "cost-margin", "max-expected-cost", "dgs", "mcpal", "xpal", "random"),
]
MODELS = [
    *("auto", "kernel-logistic", "parzen", "naive-bayes", "kernel-ridge", "cost-embedding"),
    *("svm", "svm-bayes"),
]
COSTS = {
    2: {("a", "b"): 1, ("b", "a"): 3.7},
    3: {
        ("a", "b"): 1,
        ("a", "c"): 2.3,
        ("b", "a"): 7,
        ("b", "c"): 1.6,
        ("c", "a"): 4,
        ("c", "b"): 3,
    },
}


def table(size, classes):
    """Overlapping classes. The numbers come from plain arithmetic, so all machines agree."""
    draw, rows = random.Random(classes).random, []
    for row in range(size):
        kind = row % classes
        centre = (1.4 * (kind == 1), 1.2 * (kind == 2), 0.3 * kind)
        x, y, z = (round(4096 * (c + 2 * (draw() + draw() + draw()) - 3)) / 4096 for c in centre)
        rows.append((f"r{row}", x, y, z, "abc"[kind], 1 + row * 7 % 4))
    return pd.DataFrame(rows, columns=["id", "x", "y", "z", "truth", "fee"])


def arrays(size, classes, labels):
    frame = table(size, classes)
    return frame[["x", "y", "z"]].to_numpy(), dict(enumerate(frame.truth[:labels]))


def new_pool(name, classes, labels, size=40, priced=False):
    frame = table(size, classes)
    roles = {"price": "fee"} if priced else {"ignore": "fee"}
    pool = dask_al.ingest(frame, name, id="id", keep="truth", chunk_rows=size // 2 + 1, **roles)
    pool.set_costs(COSTS[classes])
    if labels:
        pool.label(dict(zip(frame.id[:labels], frame.truth, strict=False)))
    return pool


def mixed_table(start, stop):
    """Every kind of column, with gaps."""
    frame = table(stop, 2)
    return frame.assign(
        x=frame.x.where(frame.index % 9 != 4),
        colour=[("rød", "green", "blue")[row * row % 7 % 3] for row in range(stop)],
        shop=[10 + row % 4 for row in range(stop)],
        member=[row % 5 < 2 for row in range(stop)],
        size=pd.Categorical([row % 7 for row in range(stop)]),
        day=[f"{1 + row * 5 % 28:02}/{1 + row % 12:02}/2020" for row in range(stop)],
        note=[f"note {row}" for row in range(stop)],
        known=frame.truth.where(frame.index < 10),
    )[start:]


def continental(frame, name):
    frame.to_csv(name, index=False, sep=";", decimal=",", encoding="cp1252")
    return name


DIALECT = {"encoding": "cp1252", "separator": ";", "decimal": ","}


def plain(value):
    """The value as JSON would hold it."""
    if isinstance(value, dask_al.Sheet):
        value = {"tolerance": value.tolerance, "table": value.to_pandas()}
    if isinstance(value, pd.DataFrame):
        value = {"columns": list(value)} | value.drop(columns="time", errors="ignore").to_dict(
            "list"
        )
    if isinstance(value, xr.Dataset):
        value = {
            name: {"dims": variable.dims, "values": variable.to_numpy().ravel()}
            for name, variable in sorted(value.drop_vars("seconds").variables.items())
        }
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return None
    return value


def without(answer, *keys):
    return {key: value for key, value in answer.items() if key not in keys}


def outcome(call, *arguments, **options):
    """What a call returns, or which of the public errors it raises."""
    try:
        return call(*arguments, **options)
    except (dask_al.InputError, dask_al.StorageError) as error:
        kinds = ("InputError", "ClusterError", "StorageError")
        return [kind for kind in kinds if isinstance(error, getattr(dask_al, kind))]


def asked(pool, n, **settings):
    sheet = plain(pool.ask(n, **{"dry_run": True} | settings))
    if settings.get("strategy") in CORRECTED and "model" not in settings:
        del sheet["table"]["prediction"]
    return sheet


def status(found):
    """Without its message, and without `auto`, which may come to mean something else."""
    stop = {"stop": without(found["stop"], "reason")} if "stop" in found else {}
    return without(found, "auto") | stop


def strategies(classes):
    pool = new_pool("pool", classes, 12)
    busy = new_pool("busy", classes, 12, priced=True)
    busy.ask(3, strategy="random")
    busy.skip(["r20", "r21"])
    busy.set_budget(busy.status(advice=False)["spent"] + 9)
    X, y = arrays(40, classes, 12)
    for name in STRATEGIES:
        if classes > 2 and name in TWO_CLASS_STRATEGIES:
            yield name, outcome(pool.ask, dry_run=True, strategy=name)
            continue
        settings = {"strategy": name, "costs": COSTS[classes]}
        yield f"{name}: batch", asked(pool, 4, strategy=name)
        yield f"{name}: pending, prices and budget", asked(busy, 6, strategy=name)
        yield f"{name}: scores", dask_al.score(X, y, **settings)
        yield f"{name}: no labels", dask_al.select(X, n=3, **settings)
        yield f"{name}: one class", dask_al.select(X, {1: "b", 7: "b"}, 3, **settings)
        if name != "auto":
            predictions = plain(pool.predict(table(6, classes), strategy=name))
            changed = ("prediction", "expected_cost") if name in CORRECTED else ()
            yield f"{name}: predictions", without(predictions, *changed)


def models(classes):
    pool, empty = new_pool("pool", classes, 18), new_pool("empty", classes, 0)
    single = new_pool("single", classes, 1)
    X, y = arrays(40, classes, 18)
    own = {
        "object": LogisticRegression(C=0.5, tol=1e-10),
        "seeded": DecisionTreeClassifier(splitter="random", max_depth=2),
        "path": "sklearn.naive_bayes.GaussianNB(var_smoothing=0.1)",
        "no probabilities": "sklearn.linear_model.RidgeClassifier",
    }
    yield "predictions without labels", outcome(empty.predict)
    users = [
        "auto",
        "entropy",
        "distance",
        "max-expected-cost",
        "opal" if classes == 2 else "mcpal",
    ]
    for name, model in ({name: name for name in MODELS} | own).items():
        yield f"{name}: predictions", pool.predict(model=model)
        yield f"{name}: no labels", asked(empty, 2, model=model)
        yield f"{name}: one class", outcome(single.predict, table(3, classes), model=model)
        yield f"{name}: sheet", asked(pool, 3, model=model, strategy="cost-margin")
        for strategy in users:
            settings = {"costs": COSTS[classes], "model": model, "strategy": strategy}
            yield f"{name}: {strategy}", outcome(dask_al.score, X[:28], y, **settings)


SETTINGS = [
    {"bandwidth": 0.4},
    {"bandwidth": [0.4, 0.7, 1.1]},
    {"bandwidth": [[0.5, 0.1, 0], [0.1, 0.4, 0], [0, 0, 0.9]]},
    {"bandwidth": 0.6, "strategy": "opal"},
    {"bandwidth": 1.5, "strategy": "alce"},
    {"lookahead": 2, "strategy": "opal"},
    {"lookahead": 2, "strategy": "opal-centred"},
    {"lookahead": 1, "strategy": "mcpal"},
    {"density": "none"},
    {"density": "exact", "strategy": "opal"},
    {"density_power": 0.25},
    {"density_power": 2, "strategy": "cost-margin"},
    {"density_power": 2, "strategy": "random"},
    *({"seed": 5, "strategy": name} for name in ("random", "hierarchical", "dgs", "alce")),
    *({"regularisation": 0.2, "model": name} for name in ("auto", "kernel-ridge", "svm-bayes")),
    *({"regularisation": 4, "strategy": name} for name in ("alce", "dgs", "distance")),
    *({"sample": 12, "strategy": name} for name in ("xpal", "chapelle", "zhao", "hierarchical")),
    {"sample": 12, "strategy": "uncertainty-self-training"},
    {"embedding": "metric", "strategy": "alce"},
    {"embedding": "non-metric", "strategy": "alce"},
    {"embedding": "non-metric", "model": "cost-embedding"},
    {"dimension": 0.5, "strategy": "alce"},
    {"dimension": 2, "model": "cost-embedding"},
    {"reading": "most-probable", "strategy": "cost-margin"},
    {"reading": "most-probable", "strategy": "max-expected-cost"},
    {"eta": 2, "strategy": "dgs"},
    {"refit_every": 3},
    {"eta": 2, "sample": 12, "reading": "most-probable"},  # none of these is the default's own
    {"max_hours": 2},
]


def settings():
    pools = {classes: new_pool(f"pool {classes}", classes, 15) for classes in (2, 3)}
    for given in SETTINGS:
        pool = pools[2 if given.get("strategy") in TWO_CLASS_STRATEGIES else 3]
        yield f"{given}: given", asked(pool, 3, **given)
        pool.set_settings(**given)
        yield f"{given}: stored", pool.score().score.tolist()
        pool.set_settings(**dict.fromkeys(given))
    X, y = arrays(40, 2, 15)
    for name in ("auto", "opal", "xpal"):
        counted = {"neighbourhood": "counts", "strategy": name, "costs": COSTS[2]}
        yield f"counts: {name}", dask_al.score(np.sign(X), y, **counted)
    for bad in ({"max_hours": 0}, {"seed": -1}, {"strategy": "none"}, {"model": "none"}, {"x": 1}):
        yield f"{bad}", outcome(asked, pools[2], 1, **bad)


def race():
    pool = new_pool("pool", 2, 12, size=90_000)  # too many for an exact density
    for given in (
        {},
        {"strategy": "opal", "tolerance": 0.1, "seed": 3},
        {"strategy": "opal", "effort": 0},
        {"strategy": "opal", "effort": 0, "confidence": 0.6},
    ):
        sheet = asked(pool, 3, **given)
        assert sheet["tolerance"] > 0, "There was no race."
        yield f"{given}", sheet
    yield "estimated scores", pool.score(strategy="opal")[::3000]


def own_arrays():
    X, named = arrays(40, 2, 10)
    y = {row: int(name == "b") for row, name in named.items()}
    kinds = {
        "dask": da.from_array(X, chunks=(15, 3)),
        "xarray": xr.DataArray(X),
        "float16": X.astype("float16"),
        "integers": (X * 8).astype("int16"),
    }
    for name, array in kinds.items():
        yield f"select {name}", dask_al.select(array, y, 3, tau=0.2)
        yield f"score {name}", np.asarray(dask_al.score(array, y, tau=0.2))
    yield "lazy", isinstance(dask_al.score(kinds["dask"], y, tau=0.2), da.Array)
    yield "NaN", dask_al.select(X, [y.get(row, np.nan) for row in range(40)], n=3, tau=0.2)
    yield "None", dask_al.select(X, [named.get(r) for r in range(40)], n=3, tau=0.2, positive="a")
    yield (
        "minus one",
        dask_al.select(X, {row: 2 * c - 1 for row, c in y.items()}, tau=0.2, positive=-1),
    )
    yield "no costs", outcome(dask_al.select, X, named)
    yield "more than there are", dask_al.select(X[:13], y, 9, tau=0.2)
    with dask_al.use_cluster("threads", workers=2):
        yield "threads", dask_al.select(kinds["dask"], y, 3, tau=0.2)
    yield "opal_gain", dask_al.opal_gain(n=[[0], [2.5], [9]], p=[0.1, 0.5], tau=0.3, m=3)
    yield "best_gain", dask_al.best_gain(n=[2, 4, 9], p=0.5, tau=0.25, budget=40)


def project():
    pool, truth = new_pool("pool", 2, 0, size=70), table(70, 2).set_index("id").truth
    yield "new", pool.status() | {"stop": None}
    pool.set_costs(positive="b", negative="a", tau=0.3)
    for turn in range(3):
        sheet = pool.ask(8)
        yield f"ask {turn}", sheet
        yield f"label {turn}", pool.label(truth[sheet.ids[:7]])
    yield "sheet", [len(sheet), sheet.ids, sheet.scores, sheet.kept, sheet.reasons]
    yield "sheet as text", parsed(sheet.to_csv())
    yield "advice", status(pool.status())
    first = sheet.ids[0]
    other = {first: "a" if truth[first] == "b" else "b"}
    yield "repeated label", pool.label({first: truth[first]})
    yield "changed label", outcome(pool.label, other)
    yield "corrected label", pool.label(other, correct=True)
    yield "unknown id", outcome(pool.label, {"nobody": "a"})
    yield "unknown class", outcome(pool.label, {sheet.ids[7]: "z"})
    yield "skip", pool.skip(sheet.ids[7:])
    yield "release a label", outcome(pool.release, [first])
    yield "withdraw", pool.release([first], correct=True)
    yield "release", pool.release(pool.status(advice=False)["pending_ids"])
    pool.set_budget(22)
    yield "last of the budget", pool.ask(5, strategy="opal")
    yield "no budget left", pool.ask(5).ids
    pool.set_budget(None)
    yield "frame of answers", pool.label(pd.DataFrame({"id": [first], "label": ["a"]}))
    costs = pd.DataFrame({"truth": ["a", "b"], "predicted": ["b", "a"], "cost": [2.5, 1]})
    pool.set_costs(continental(costs, "costs.csv"), **DIALECT)
    pool.set_settings(strategy="opal", bandwidth=0.8)
    pool = dask_al.open_pool("pool")
    yield "reopened", status(pool.status())
    yield "given outranks stored", asked(pool, 2, strategy="cost-margin", bandwidth=0.5)
    yield "labels", pool.export()
    yield "history", pool.export(history=True)
    for method in (pool.score, pool.predict, pool.export):
        name, stream = f"{method.__name__}.parquet", io.BytesIO()
        method(out=name)
        method(out=name)  # an earlier output is replaced
        yield name, pd.read_parquet(name)
        method(out=stream)
        yield f"{method.__name__} to a stream", parsed(stream.getvalue().decode())
    yield "verify", dask_al.verify("pool") > 0
    yield "report", Path(dask_al.report("pool")).name
    yield "no pool", outcome(dask_al.open_pool, "nowhere")


def ingest():
    roles = {"id": "id", "label": "known", "keep": ["note"], "ignore": ["truth"], "price": "fee"}
    roles |= {"category": "shop", "number": "size", "date": "day=%d/%m/%Y"}
    for scale in ("standard", "minmax"):
        pool = dask_al.ingest(mixed_table(0, 30), scale, scale=scale, chunk_rows=16, **roles)
        yield f"{scale}: sheet", asked(pool, 3)
        dask_al.ingest(continental(mixed_table(30, 40), "more.csv"), scale, append=True, **DIALECT)
        yield f"{scale}: appended", [status(pool.status()), pool.score()]
        new = continental(mixed_table(40, 46).assign(day="2020.03.04"), "new.csv")
        yield f"{scale}: new rows", pool.predict(new, date="day=%Y.%m.%d", **DIALECT)
    X, y = arrays(20, 2, 6)
    np.save("rows.npy", X)
    pd.DataFrame(X, columns=list("xyz")).to_parquet("rows.parquet")
    for name, source in {"array": X, "npy": "rows.npy", "parquet": "rows.parquet"}.items():
        pool = dask_al.ingest(source, name, scale="none")
        pool.label(y)
        yield name, pool.score()


def parsed(text, separator=","):
    """A CSV text's columns, with numbers as numbers."""
    header, *rows = csv.reader(io.StringIO(text), delimiter=separator)
    return pd.DataFrame([[number_or_text(cell) for cell in row] for row in rows], columns=header)


def number_or_text(cell):
    with contextlib.suppress(ValueError):
        return float(cell)
    return cell


def command(line):
    """The exit status and the output. What a command sets for its whole process is undone."""
    notes, thresholds = logging.getLogger("dask_al"), gc.get_threshold()
    before = notes.handlers, notes.propagate, notes.level
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        result = CliRunner().invoke(group, line.split(), catch_exceptions=False)
    finally:
        notes.handlers, notes.propagate, level = before
        notes.setLevel(level)
        gc.set_threshold(*thresholds)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return result.exit_code, result.stdout


def printed(line):
    code, text = command(line)
    assert code == 0, line
    return text


def pool_commands():
    dialect = "--encoding cp1252 --separator ; --decimal ,"
    continental(mixed_table(0, 30), "rows.csv")
    continental(mixed_table(30, 40), "more.csv")
    continental(mixed_table(40, 46).assign(day="2020.03.04"), "new.csv")
    Path("costs.csv").write_text("truth;predicted;cost\na;b;1,5\nb;a;4\n")
    Path("answers.csv").write_text("id\tlabel\nr10\ta\nr11\tb\nr12\t\n")
    Path("changed.csv").write_text("id,label\nr10,b\n")
    for line in (
        "ingest rows.csv pool --id id --label known --keep note --ignore truth --category shop "
        f"--number size --date day=%d/%m/%Y --price fee --scale minmax --chunk-rows 16 {dialect}",
        f"ingest more.csv pool --append {dialect}",
        "costs pool --positive b --negative a --tau 0.2",
        f"costs pool costs.csv {dialect}",
        "costs pool",
        "budget pool 33",
        "ask pool -n 9",
        "budget pool --clear",
        "budget pool",
        "label pool answers.csv --separator tab --encoding utf-8",
        "label pool changed.csv",
        "label pool changed.csv --correct",
        "skip pool r30 r31",
        "release pool r30",
        "release pool r0",
        "release pool r0 --correct",
        "release pool --pending",
        "settings pool strategy=opal bandwidth=0.7 density-power=0.5",
        "settings pool strategy= density_power=",
        "settings pool",
        "settings pool nothing=1",
        "score pool --out mine.csv",
        "predict pool --out mine.tsv",
        "export pool --out labels.csv",
        "report pool --out mine.html",
        "verify pool",
        "verify nowhere",
        "status pool",
        "ask pool --no-such-flag",
    ):
        code, _ = command(line)
        found = status(json.loads(printed("status pool --json")))
        yield line, [code, without(found, "settings")]
    flags = (
        "--strategy opal --lookahead 3 --density exact --seed 2 --model naive-bayes --bandwidth 0.9"
    )
    flags += " --set density_power=0.5 --set effort=2 --cluster threads --workers 2"
    for line in (
        "ask pool",
        f"ask pool -n 3 --dry-run {flags}",
        "ask pool -n 3 --dry-run --strategy random --seed 4",
        "ask pool -n 3 --dry-run --density none --model sklearn.naive_bayes.GaussianNB",
        "predict pool",
        f"predict pool new.csv --date day=%Y.%m.%d {dialect} --model kernel-ridge --bandwidth 2 "
        "--set regularisation=3 --cluster threads --workers 1",
        "export pool",
        "export pool --history",
    ):
        yield line, parsed(printed(line))
    for name, line in {
        "mine.csv": f"score pool {flags}",
        "mine.tsv": "predict pool",
        "labels.csv": "export pool",
    }.items():
        printed(f"{line} --out {name}")
        yield name, parsed(Path(name).read_text(), "\t" if name.endswith("tsv") else ",")
    listing = printed("strategies").replace(",", " ").split()
    yield "strategies", [name for name in STRATEGIES + MODELS if name in listing]


def data_set(classes, **keys):
    """Unscaled, so that a cell's key does not depend on how a mean was rounded."""
    table(60, classes).to_csv(name := f"classes-{classes}.csv", index=False)
    usual = {"path": name, "label": "truth", "id": "id", "ignore": ["fee"], "scale": "none"}
    return usual | keys


def entries(name, key, values, **keys):
    return [{"name": name, "as": f"{name} {key} {v}", key: v, **keys} for v in values]


def built_in_jobs():
    """Jobs whose cells a later release must find and reuse."""
    several = [name for name in STRATEGIES if name not in TWO_CLASS_STRATEGIES]
    start = {"runs": 1, "first_labels": 2, "checkpoints": [8, 12]}
    three = start | {"costs": "tenfold", "datasets": [data_set(3)]}
    tuned = [
        {"name": given.get("strategy", "auto"), "as": str(given)} | without(given, "strategy")
        for given in SETTINGS
        if not given.keys() & {"seed", "max_hours"}
    ]
    return {
        "two classes": {
            "runs": 1,
            "labels": 5,
            "tau": 0.3,
            "strategies": STRATEGIES,
            "datasets": [data_set(2, positive="b")],
        },
        "three classes": three | {"strategies": several + entries("auto", "model", MODELS)},
        "batches": three | {"batch": 3, "strategies": [*several, *entries("alce", "batch", [2])]},
        "refits": three
        | {
            "refit_every": 4,
            "strategies": [
                *("auto", "alce", "dgs", "entropy", "mcpal"),
                *entries("cost-margin", "model", MODELS),
                *entries("dgs", "model", ["kernel-ridge"], batch=2),
            ],
        },
        "settings": start
        | {"tau": 0.3, "checkpoints": [7], "strategies": tuned}
        | {"datasets": [data_set(2, positive="b")]},
        "keys": {
            "runs": 2,
            "seed": 7,
            "checkpoints": [0.1, 0.2],
            "tau": [0.2, 0.6],
            "model": "parzen",
            "bandwidth": 0.9,
            "lookahead": 3,
            "density": "exact",
            "density_power": 0.7,
            "neighbourhood": "gaussian",
            "tolerance": 0.05,
            "confidence": 0.9,
            "effort": 2,
            "sample": 20,
            "regularisation": 2,
            "embedding": "metric",
            "dimension": 0.9,
            "reading": "most-probable",
            "eta": 0.5,
            "strategies": ["random", "xpal", {"name": "opal", "tau": 0.4, "bandwidth": 0.7}],
            "datasets": [
                data_set(3, name="own", positive="c", train=0.5),
                data_set(2, positive="a", train=40, bandwidth=1.2, refit_every=2, sample=10)
                | {"as": "other"},
            ],
        },
    }


def job(name):
    keys = built_in_jobs()[name]
    yield "results", dask_al.run(keys, "out")
    yield "status", dask_al.job_status("out")
    yield "forecast", without(dask_al.forecast(keys, "out"), "seconds", "cores")


def other_jobs():
    Path("costs.csv").write_text("truth,predicted,cost\na,b,1\nb,a,3.3\n")
    recipes = ["equal", "balanced", "tenfold", "hundredfold", "costs.csv"]
    recipes += ["proportional-rare-cheap", "proportional-rare-dear"]
    own = {"path": continental(mixed_table(0, 45), "rows.csv"), "label": "truth", "id": "id"}
    own |= {"ignore": ["note", "known"], "category": ["shop"], "number": ["size"], **DIALECT}
    own |= {"date": ["day=%d/%m/%Y"], "scale": "minmax"}
    start = {"runs": 1, "first_labels": 2, "checkpoints": [7]}
    keys = start | {"costs": recipes, "strategies": ["auto"], "datasets": [own]}
    yield "costs and columns", dask_al.run(keys, "costs")
    classifiers = [LogisticRegression(tol=1e-10), "sklearn.naive_bayes.GaussianNB"]
    methods = [{"name": "cost-margin", "as": f"{i}", "model": m} for i, m in enumerate(classifiers)]
    sets = ["two-clouds", "checkerboard", "checkerboard-adjoined"]
    keys = start | {"tau": 0.3, "strategies": ["opal", *methods], "datasets": sets}
    results = dask_al.run(keys, "sets")
    yield "built-in sets", results[["loss", "picks", "seconds"]].reset_coords(drop=True)
    yield "defaults", dask_al.forecast({"strategies": "random", "datasets": "wine"}, "no")["cells"]
    yield "unknown key", outcome(dask_al.run, keys | {"nothing": 1}, "no")


def job_commands():
    data_set(2)
    Path("job.toml").write_text(
        'runs = 6\ncheckpoints = [4, 7]\nfirst_labels = 1\ntau = 0.3\nmodel = "parzen"\n'
        'strategies = ["random", "opal"]\n[[datasets]]\npath = "classes-2.csv"\nlabel = "truth"\n'
        'ignore = ["id", "fee"]\npositive = "b"\n'
    )
    for line in (
        "run job.toml --out out --dry-run --cluster threads",
        "status out",
        "run job.toml --out out --detach --cluster threads",
        "run job.toml --out out --cluster threads --workers 2",
        "run job.toml --out out",
        "cancel out",
        "verify out",
        "report out --reference opal",
    ):
        yield line, command(line)[0]
    yield "status", json.loads(printed("status out --json"))
    yield "results", dask_al.open_results("out")
    yield "cancel", dask_al.cancel("out")
    for path in sorted(Path("out/report").glob("*.csv")):
        found = parsed(path.read_text())
        yield path.name, found[[name for name in found if "second" not in name]]
    loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    place = {"host": "127.0.0.1", "protocol": "tcp", "processes": False, **loopback}
    with LocalCluster(n_workers=1, threads_per_worker=1, **place) as cluster:
        with Client(cluster.scheduler_address):
            dask_al.submit("job.toml", "submitted")
            yield "submitted", finished("submitted")
        printed(f"run job.toml --out detached --detach --cluster {cluster.scheduler_address}")
        yield "detached", finished("detached")


def finished(out):
    deadline = time.monotonic() + 120
    while dask_al.job_status(out)["alive"] and time.monotonic() < deadline:
        time.sleep(0.05)
    return dask_al.open_results(out).loss.to_numpy()


def stored_fixtures():
    for name in ("pool-format-1", "pool-format-2"):
        pool = dask_al.open_pool(shutil.copytree(FIXTURES / name, name))
        yield f"{name}: status", status(pool.status())
        yield f"{name}: history", pool.export(history=True)
        yield f"{name}: predictions", pool.predict()
        yield f"{name}: scores", pool.score()
        yield f"{name}: sheet", pool.ask(2)
        yield f"{name}: verify", dask_al.verify(name) > 0
    yield "results", dask_al.open_results(FIXTURES / "results-format-1")
    yield "results: status", dask_al.job_status(FIXTURES / "results-format-1")


def signature(function):
    """Each parameter's default and position. A caller may rely on both."""
    found = {}
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind == parameter.VAR_KEYWORD:
            found["**"] = True
            continue
        found[parameter.name] = {"by name": parameter.kind != parameter.POSITIONAL_ONLY}
        if parameter.kind != parameter.KEYWORD_ONLY:
            found[parameter.name]["position"] = place
        if parameter.default is not parameter.empty:
            found[parameter.name]["default"] = repr(parameter.default)
    return found


def surface():
    yield "names", dict.fromkeys(dask_al.__all__, True)
    for name in dask_al.__all__:
        public = getattr(dask_al, name)
        if inspect.isfunction(public) or name == "Sheet":
            yield name, signature(public)
        if name in ("Project", "Sheet"):
            for method, function in inspect.getmembers(public, inspect.isfunction):
                if not method.startswith("_"):
                    yield f"{name}.{method}", signature(function)
        if name.endswith("Error"):
            yield name, {base.__name__: True for base in public.__mro__}
    for name, found in [("dask-al", group), *sorted(group.commands.items())]:
        flags, arguments = {}, []
        for parameter in found.params:
            info = parameter.to_info_dict()
            if info["param_type_name"] == "argument":
                arguments.append([info["nargs"], info["required"]])
                continue
            kept = {key: info[key] for key in ("required", "multiple", "is_flag")}
            default = info["default"] if isinstance(info["default"], str | int) else None
            flags |= dict.fromkeys(info["opts"], kept | {"default": default or None})
        yield f"command {name}", {"arguments": arguments, "flags": flags}


JOBS = ["two classes", "three classes", "batches", "refits", "settings", "keys"]
SCENARIOS = {
    "surface": surface,
    **{f"{f.__name__}-{n}": partial(f, n) for f in (strategies, models) for n in (2, 3)},
    **{f.__name__: f for f in (settings, race, own_arrays, project, ingest, pool_commands)},
    **{f"job-{name.replace(' ', '-')}": partial(job, name) for name in JOBS},
    **{f.__name__: f for f in (other_jobs, job_commands, stored_fixtures)},
}


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


def answers(scenario):
    with scratch():
        pairs = [(name, plain(answer)) for name, answer in SCENARIOS[scenario]()]
    assert len(dict(pairs)) == len(pairs), "Two answers have one name."
    return dict(pairs)


def record_answers():
    text = json.dumps({scenario: answers(scenario) for scenario in SCENARIOS})
    rounded = json.loads(text, parse_float=lambda digits: float(f"{float(digits):.8g}"))
    (HERE / "answers.json.gz").write_bytes(gzip.compress(json.dumps(rounded).encode(), mtime=0))


def record_results():
    """One folder that holds the cells of all the built-in jobs."""
    with scratch():
        for keys in built_in_jobs().values():
            dask_al.run(keys, "out")
        shutil.rmtree("out/runs")  # it names the machine
        shutil.make_archive(str(HERE / "results"), "xztar", "out")


class _RelativePickler(pickle.Pickler):
    """Writes paths relative to the current folder, so that the pickle opens anywhere."""

    def reducer_override(self, value):
        if isinstance(value, Path) and value.is_absolute():
            return Path, (str(value.relative_to(Path.cwd())),)
        return NotImplemented


def record_pickles():
    with scratch():
        pool = new_pool("pool", 2, 12)
        errors = [dask_al.InputError, dask_al.ClusterError, dask_al.StorageError]
        objects = {"Sheet": pool.ask(3), "Project": pool}
        for name, value in (objects | {kind.__name__: kind("why") for kind in errors}).items():
            with Path(f"{name}.pickle").open("wb") as file:
                _RelativePickler(file).dump(value)
            assert str(Path.cwd()).encode() not in Path(f"{name}.pickle").read_bytes()
        shutil.make_archive(str(HERE / "pickles"), "xztar")


def main(mode, *names):
    logging.disable(logging.WARNING)
    if mode == "print":
        for scenario in names or SCENARIOS:
            for name, answer in answers(scenario).items():
                print(f"{scenario}: {name}: {json.dumps(answer)}")
    elif mode == "record" and dask_al.Project.__module__ == "dask_al.engine.project":
        record_answers()
        record_results()
        record_pickles()
    else:
        sys.exit("Give `print`, or `record` under release 0.2.0.")


if __name__ == "__main__":
    main(*sys.argv[1:] or [""])
