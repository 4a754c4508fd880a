"""Axes of the grid, splits, first labels, judges, oracles that err, and the measures."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import dask_al
from dask_al.core.dataset import Dataset
from dask_al.experiments.oracles import with_errors
from dask_al.experiments.protocol import Protocol, split
from tests.support.helpers import blobs, write

ROWS, TRUTH, _ = blobs(240, classes=3)
TRUTH = np.where((TRUTH == 1) & (np.arange(240) % 4 > 0), 0, TRUTH)  # so that class 1 is rare
TABLE = pd.DataFrame(ROWS, columns=["a", "b", "c"]).assign(kind=TRUTH)


@pytest.fixture
def run(tmp_path):
    """Runs a small job on the table, with these keys of the job and of its data set."""
    TABLE.to_csv(tmp_path / "table.csv", index=False)

    def results(dataset=(), **keys):
        table = {"path": str(tmp_path / "table.csv"), "label": "kind", "scale": "none"}
        job = {"runs": 2, "strategies": ["margin"], "datasets": [table | dict(dataset)]}
        labels = {} if "checkpoints" in keys else {"labels": 8}
        return dask_al.run(job | labels | keys, tmp_path / "out")

    return results


def numbers(results, **place):
    return results.sel(place).loss.to_numpy().ravel().tolist()


def test_models_and_batch_sizes_are_axes(run):
    grid = run(model=["parzen", "naive-bayes"], batch=[1, 4], strategies=["margin", "random"])
    assert grid.sizes["strategy"] == 8
    assert grid.labels[0].values.tolist() == [4, 8]
    alone = run(model="naive-bayes", batch=4)
    assert numbers(grid, strategy="margin (naive-bayes, batch 4)") == numbers(alone)
    assert numbers(grid, strategy="margin (naive-bayes, batch 1)") != numbers(alone)
    assert numbers(grid, strategy="margin (parzen, batch 4)") != numbers(alone)


def test_a_data_set_has_its_own_budget(tmp_path):
    datasets = ["two-clouds", {"name": "checkerboard", "label_budget": 30}]
    job = {"runs": 1, "checkpoints": [5, 10], "strategies": "random", "datasets": datasets}
    results = dask_al.run(job, tmp_path)
    assert results.labels.values.tolist() == [[5, 10], [15, 30]]
    assert (results.picks >= 0).sum("pick").values.ravel().tolist() == [10, 30]


def test_a_data_set_has_its_own_costs(run, tmp_path):
    lines = [f"{t},{p},{1 + 10 * t + p}" for t in range(3) for p in range(3) if t != p]
    costs = write(tmp_path / "costs.csv", "\n".join(["truth,predicted,cost", *lines]))
    matrix = run({"cost_file": str(costs)}).cost_matrix[0, 0, 0]
    assert matrix.values.tolist() == [[0, 2, 3], [11, 0, 13], [21, 22, 0]]


def test_random_first_labels_are_shared_and_ignore_the_classes(run):
    results = run(random_labels=5, runs=8, strategies=["margin", "coreset"])
    first, later = results.picks[0, 0, :, :, :5], results.picks[0, 0, :, :, 5:]
    assert (first[0] == first[1]).all()
    assert (later[0] != later[1]).any()
    assert not (results.answers[0, 0, 0, :, :5] == 1).any("pick").all()


def test_a_judge_changes_the_losses_and_not_the_picks(run, tmp_path):
    TABLE[:100].to_csv(tmp_path / "test.csv", index=False)
    keys = {"dataset": {"test": str(tmp_path / "test.csv")}, "first_labels": 1, "model": "parzen"}
    own, judged = run(**keys), run(judge=LogisticRegression(), **keys)
    assert (own.picks == judged.picks).all()
    picks = judged.picks[0, 0, 0, 1].values
    predicted = LogisticRegression().fit(ROWS[picks], TRUTH[picks]).predict(ROWS[:100])
    expected = metrics.confusion_matrix(TRUTH[:100], predicted).tolist()
    assert judged.confusion[0, 0, 0, 1, -1].values.tolist() == expected
    assert own.confusion[0, 0, 0, 1, -1].values.tolist() != expected
    assert (judged.train.item(), judged.test.item()) == (240, 100)
    last = judged.isel(dataset=0, costs=0, strategy=0, run=1, checkpoint=-1)
    pair = (TRUTH[:100], predicted)
    assert last.accuracy == pytest.approx(metrics.accuracy_score(*pair))
    assert last.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(*pair))
    assert last.macro_f1 == pytest.approx(metrics.f1_score(*pair, average="macro"))
    assert last.rare_recall == pytest.approx(metrics.recall_score(*pair, average=None)[1])


def test_the_jobs_judge_ignores_a_strategys_settings(run):
    strategies = ["random", {"name": "random", "as": "other", "regularisation": 100}]
    strategies += [strategies[1] | {"as": "own judge", "judge": "kernel-ridge"}]
    results = run(judge="kernel-ridge", model="svm", strategies=strategies, labels=30, batch=10)
    assert numbers(results, strategy="other") == numbers(results, strategy="random")
    assert numbers(results, strategy="own judge") != numbers(results, strategy="random")


@pytest.mark.parametrize(
    ("dataset", "keys", "ends"),
    [
        ({}, {"random_labels": 5, "labels": 16}, {5, 9, 13, 16}),
        ({"label_budget": 15}, {"labels": 20}, {4, 8, 12, 15}),
    ],
)
def test_checkpoints_fall_on_the_ends_of_batches(run, dataset, keys, ends):
    assert set(run(dataset, batch=4, **keys).labels[0].values) == ends


def test_classes_that_only_the_test_file_has_are_named(run, tmp_path, caplog):
    test = {"test": str(tmp_path / "test.csv")}
    TABLE.assign(kind=TRUTH + 1).to_csv(test["test"], index=False)
    run(test)
    assert "only the test file has rows of '3'" in caplog.text
    with pytest.raises(dask_al.InputError, match="Only its test file has rows of '3'"):
        run(test | {"positive": 3})
    TABLE.assign(kind=TRUTH + 5).to_csv(test["test"], index=False)
    with pytest.raises(dask_al.InputError, match="Only its test file has rows of '5', '6', '7'"):
        run(test)


def test_a_test_file_may_order_and_spell_its_columns_otherwise(run, tmp_path):
    TABLE[:100].to_csv(tmp_path / "clean.csv", index=False)
    TABLE[:100].iloc[:, ::-1].to_csv(tmp_path / "other.csv", index=False, sep=";", decimal=",")
    clean, other = (run({"test": str(tmp_path / f"{name}.csv")}) for name in ("clean", "other"))
    xr.testing.assert_equal(clean.confusion, other.confusion)
    TABLE.drop(columns="b").to_csv(tmp_path / "short.csv", index=False)
    with pytest.raises(dask_al.InputError, match="'b'"):
        run({"test": str(tmp_path / "short.csv")})


def test_an_area_is_the_mean_height_of_the_curve(run):
    cell = run(checkpoints=[2, 3, 10]).isel(dataset=0, costs=0, strategy=0, run=0)
    for name in ("loss", "macro_f1"):
        assert cell[f"{name}_area"] == pytest.approx(metrics.auc([2, 3, 10], cell[name]) / 8)


@pytest.mark.parametrize("seed", range(20))
def test_a_stratified_split_gives_each_class_its_share(seed):
    data, size = Dataset.of(ROWS, TRUTH.astype(str).tolist()), 7 + 11 * seed
    train, test = split(data, Protocol(0, size, 0, (1,), split="stratified"), seed)
    assert sorted([*train, *test]) == list(range(240))
    expected = np.bincount(TRUTH) * size / 240
    assert np.abs(np.bincount(TRUTH[train], minlength=3) - expected).max() < 1


def test_a_job_stratifies(run):
    tested = run(split="stratified", runs=6).confusion[0, 0, 0, :, 0].sum("predicted")
    assert (tested == 0.4 * np.bincount(TRUTH)).all()


def test_no_group_is_on_both_sides(run, tmp_path):
    """Each group has a class of its own, so the test rows' classes are its groups."""
    table = TABLE.assign(kind=np.arange(240) % 9, patient=[f"p{row % 9}" for row in range(240)])
    table.to_csv(tmp_path / "table.csv", index=False)
    keys = {"strategies": "random", "checkpoints": 144, "batch": 144, "runs": 5}
    results = run({"group": "patient"}, model="parzen", **keys).isel(dataset=0, costs=0, strategy=0)
    tested = results.confusion[:, 0].sum("predicted").values
    for counts, answers in zip(tested, results.answers.values, strict=True):
        assert set(np.flatnonzero(counts)) == set(range(9)) - set(answers)
    assert len(np.unique(tested, axis=0)) > 1


def test_the_oracle_errs_at_its_rate_and_toward_all_classes():
    truth = np.arange(40_000) % 4
    counts = metrics.confusion_matrix(
        truth, with_errors(truth, np.full(4, 0.3), 1), normalize="true"
    )
    assert counts == pytest.approx(0.1 + 0.6 * np.eye(4), abs=0.015)


def test_errors_reach_the_answers_and_not_the_test_rows(run):
    clean, noisy = (run(label_noise=rate, strategies="random", labels=30) for rate in (0, 0.5))
    assert (clean.answers == TRUTH[clean.picks]).all()
    assert 0.3 < (noisy.answers != TRUTH[noisy.picks]).mean() < 0.7
    assert (noisy.confusion.sum("predicted") == clean.confusion.sum("predicted")).all()


def test_unsuited_strategies_are_skipped_only_if_asked(run, tmp_path):
    with pytest.raises(dask_al.InputError, match="needs two classes"):
        run(strategies=["opal", "margin"])
    results = run(strategies=["opal", "margin"], skip_unsuited=True)
    assert results.skipped.values.tolist() == [[True, False]]
    assert "partial" not in dask_al.report(tmp_path / "out").read_text()


def test_a_report_names_the_data_sets_that_it_leaves_out(tmp_path):
    job = {"runs": 3, "labels": 4, "strategies": ["opal", "random"], "model": "parzen"}
    dask_al.run(job | {"datasets": ["wine", "two-clouds"], "skip_unsuited": True}, tmp_path)
    page = dask_al.report(tmp_path).read_text()
    assert page.count("have a result there: wine.") == 2
    assert "on each of 3 runs" in page


@pytest.mark.parametrize(
    ("keys", "warns"),
    [
        ({"judge": "own"}, True),
        ({}, False),
        ({"model": "parzen"}, False),
        ({"judge": "parzen"}, False),
    ],
)
def test_different_models_are_pointed_out(run, tmp_path, caplog, keys, warns):
    run(strategies=["entropy", "random"], **keys)
    assert ("svm for 'entropy'; gaussian-process for 'random'" in caplog.text) is warns
    assert ("different models" in dask_al.report(tmp_path / "out").read_text()) is warns


@pytest.mark.parametrize(
    ("dataset", "keys", "message"),
    [
        ({}, {"split": "stratify"}, "Did you mean 'stratified'"),
        ({}, {"label_noise": 10}, "label_noise"),
        ({}, {"judge": "svn"}, "Did you mean 'svm'"),
        ({}, {"batch": [1, 0]}, "batch"),
        ({}, {"batch": [2, 2]}, "strategies"),
        ({}, {"model": []}, "model"),
        ({}, {"random_labels": 9}, "9 first labels are more than the 8"),
        ({}, {"model": ["svm"], "strategies": {"name": "dgs", "model": "svm"}}, "its own model"),
        ({"labels": 5}, {}, "label_budget"),
        ({"group": "nobody"}, {}, "nobody"),
        ({"group": "kind"}, {}, "kind"),
        ({"group": "a", "test": "b.csv"}, {}, "not both"),
        ({"group": "a"}, {"split": "stratified"}, "does not go with"),
        ({"cost_file": "equal"}, {"costs": "equal"}, "not both"),
        ({"openml": 3}, {}, "does not go with"),
    ],
)
def test_bad_keys_are_named(run, dataset, keys, message):
    with pytest.raises(dask_al.InputError, match=message):
        run(dataset, **keys)


def test_strategies_with_different_default_models_get_one_judge(tmp_path):
    job = {"runs": 2, "labels": 6, "strategies": ["entropy", "opal", "random"]}
    job |= {"datasets": "two-clouds"}
    losses = [
        dask_al.run(job | keys, tmp_path / str(at)).loss.values.tolist()
        for at, keys in enumerate([{}, {"judge": "gaussian-process"}, {"judge": "own"}])
    ]
    assert losses[0] == losses[1] != losses[2]
    own = [{"name": name, "judge": "own"} for name in job["strategies"]]
    assert (
        dask_al.run(job | {"strategies": own}, tmp_path / "own").loss.values.tolist() == losses[2]
    )
