"""A user's own strategies and models: as objects, by entry point, and under the contract suites."""

import json
import sys
import threading
from functools import partial

import dask.array as da
import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

import dask_al
from dask_al import InputError
from dask_al.cli import group
from dask_al.storage import log, open_folder
from dask_al.strategies import STRATEGIES
from dask_al.testing import check_model, check_strategy
from tests.support.helpers import blobs, python, write

ROWS, TRUTH, _ = blobs(120, classes=3)
LABELS = dict(enumerate(TRUTH[:12]))
DISTANCES = cdist(ROWS[12:], ROWS[:12]).min(axis=1)

PACKAGE = '''
import numpy as np
from scipy.spatial.distance import cdist

import dask_al

OFFSET = 0


def distance(X, labelled):
    return cdist(X, labelled).min(axis=1) + OFFSET


class NearestLabel(dask_al.Strategy):
    """The distance to the nearest label."""

    def __init__(self, power=1.0):
        self.power = power

    def scorer(self, context):
        return lambda X: distance(X, context.X) ** self.power


class Neighbour(dask_al.Model):
    def __init__(self, doubt=0.0):
        self.doubt = doubt

    def fit(self, X, y, costs):
        self.X_, self.votes_ = X, (1 - self.doubt) * np.eye(len(costs))[y] + self.doubt / len(costs)
        return self

    def predict_proba(self, X):
        return self.votes_[cdist(X, self.X_).argmin(axis=1)]
'''


def defined(source=PACKAGE):
    """The names that the source defines, as in a script or a notebook."""
    names = {"__name__": "__main__"}
    exec(source, names)
    return names


NearestLabel, Neighbour = (defined()[name] for name in ("NearestLabel", "Neighbour"))


def strategy_of(scorer, **attributes):
    return type("Mine", (dask_al.Strategy,), {"scorer": staticmethod(scorer), **attributes})()


@pytest.fixture
def labelled(tmp_path):
    pool = dask_al.ingest(ROWS, tmp_path / "pool", scale="none", chunk_rows=32)
    pool.label(LABELS)
    return pool


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (site := tmp_path / "site-packages/mine-1.dist-info").mkdir(parents=True)
    write(site / "METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    strategies = "nearest = mine:NearestLabel\nbroken = mine:Missing\nopal = mine:NearestLabel"
    models = "neighbour = mine:Neighbour"
    write(
        site / "entry_points.txt",
        f"[dask_al.strategies]\n{strategies}\n[dask_al.models]\n{models}\n",
    )
    monkeypatch.syspath_prepend(site.parent)
    yield write(site.parent / "mine.py", PACKAGE)
    sys.modules.pop("mine", None)


def test_a_scripts_strategy_runs_everywhere(labelled, scheduler, tmp_path):
    mine, farthest = NearestLabel(2), 12 + DISTANCES.argmax()
    assert dask_al.select(ROWS, LABELS, strategy=mine) == farthest
    lazy = dask_al.score(da.from_array(ROWS, (50, 3)), LABELS, strategy=mine)
    np.testing.assert_allclose(lazy.compute()[12:], DISTANCES**2)
    np.testing.assert_allclose(labelled.score(strategy=mine, power=3).score, DISTANCES**3)
    assert labelled.ask(strategy=mine, model=Neighbour()).ids == [str(farthest)]
    expected = TRUTH[cdist(ROWS, ROWS[:12]).argmin(axis=1)]
    assert labelled.predict(model=Neighbour()).prediction.astype(int).tolist() == expected.tolist()
    job = {"runs": 2, "labels": 5, "datasets": "two-clouds", "model": Neighbour()}
    results = dask_al.run(job | {"strategies": [mine, NearestLabel()]}, tmp_path / "out")
    assert results.strategy.values.tolist() == ["NearestLabel(power=2)", "NearestLabel"]
    assert results.loss.notnull().all()
    assert mine.power == 2


def test_an_entry_point_works_by_name(plugin, labelled, tmp_path):
    def command(*arguments):
        return CliRunner().invoke(group, list(map(str, arguments)), catch_exceptions=False).output

    assert "nearest                    The distance to the nearest label" in command("strategies")
    sheet = command("ask", tmp_path / "pool", "--dry-run", "--strategy=nearest", "--set=power=-1")
    assert f"\n{12 + DISTANCES.argmin()}," in sheet
    import mine

    labelled.set_settings(strategy=mine.NearestLabel(2), model="neighbour", doubt=0.3)
    stored = {"strategy": "nearest", "power": 2, "model": "neighbour", "doubt": 0.3}
    assert labelled.status()["stored_settings"] == stored
    np.testing.assert_allclose(labelled.score().score, DISTANCES**2)
    np.testing.assert_allclose(labelled.score(strategy=NearestLabel(1)).score, DISTANCES)
    assert labelled.predict().filter(like="p_").min(axis=None) == pytest.approx(0.1)
    text = 'runs = 1\nlabels = 4\ndatasets = "two-clouds"\nstrategies = [{name="nearest", power=2}]'
    assert dask_al.run(write(tmp_path / "job.toml", text), tmp_path / "out").loss.notnull().all()
    write(plugin, PACKAGE.replace("OFFSET = 0", "OFFSET = 1"))
    assert dask_al.forecast(tmp_path / "job.toml", tmp_path / "out")["to_compute"] == 1
    with pytest.raises(InputError, match="Cannot import the strategy 'broken'"):
        labelled.ask(strategy="broken")
    with pytest.raises(InputError, match="'opal' needs two classes"):
        labelled.ask(strategy="opal")


def test_a_package_cannot_take_over_a_built_in_name(plugin):
    built_in = dask_al.score(ROWS, LABELS, strategy="coreset")
    names = "[dask_al.strategies]\ncoreset = mine:NearestLabel\n"
    write(plugin.parent / "mine-1.dist-info/entry_points.txt", names)
    np.testing.assert_array_equal(dask_al.score(ROWS, LABELS, strategy="coreset"), built_in)
    assert STRATEGIES["coreset"].__name__ == "CoreSet"


def test_a_pool_stores_no_code(labelled):
    for code in ({"strategy": NearestLabel()}, {"model": Neighbour()}, {"model": "a.B"}):
        with pytest.raises(InputError, match="stores only the name of a registered"):
            labelled.set_settings(**code)
    assert labelled.status()["stored_settings"] == {}


def test_stored_settings_that_are_unknown_can_be_removed(labelled, tmp_path, notes):
    stored = {"strategy": "gone", "warmth": 3, "density": "future", "seed": 4}
    assert log.append(open_folder(tmp_path / "pool"), 2, [{"kind": "settings", "settings": stored}])
    assert labelled.status()["stored_settings"] == stored
    labelled.set_settings(strategy=None)
    labelled.set_settings(density=None)
    assert len(labelled.ask()) == 1
    assert "stores the setting 'warmth'" in notes.text
    labelled.set_settings(warmth=None)
    assert labelled.status()["stored_settings"] == {"seed": 4}


def test_a_parameter_that_the_method_lacks_gives_a_warning(labelled, tmp_path, notes):
    labelled.ask(strategy="dgs", eta=0.1, regularisation=2)
    assert "no effect" not in notes.text
    for call in (labelled.ask, labelled.predict, labelled.set_settings):
        notes.clear()
        call(eta=0.1)
        assert "'eta' has no effect" in notes.text
    notes.clear()
    job = {"datasets": "two-clouds", "strategies": ["opal", "random"], "lookahead": 3, "eta": 0.1}
    dask_al.forecast(job | {"runs": 1, "labels": 3}, tmp_path / "out")
    assert ("'eta' has no effect" in notes.text, "'lookahead'" in notes.text) == (True, False)
    with pytest.raises(InputError, match="Did you mean 'power'"):
        labelled.ask(strategy=NearestLabel(), powr=2)


@pytest.mark.parametrize(
    ("strategy", "model"),
    [
        ("entropy", "svm-bayes"),
        ("alce", "kernel-ridge"),
        ("opal", "parzen"),
        ("dgs", "gaussian-process"),
    ],
)
def test_with_auto_a_pool_predicts_the_cheapest_class(pool, frame, strategy, model):
    pool.set_costs(positive="spam", negative="ham", tau=0.05)
    pool.label(dict(zip(frame.id[:20], frame.truth[:20], strict=True)))
    pool.set_settings(strategy=strategy)
    found = pool.predict()
    assert ((found.prediction == "spam") == (found.p_spam > 0.05))[20:].all()
    assert found.equals(pool.predict(model=model))
    assert pool.status()["auto"]["model"] == model


def test_status_names_the_model_for_counted_neighbourhoods(pool):
    pool.set_settings(neighbourhood="counts")
    assert pool.status()["auto"]["model"] == "parzen"


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda X: np.where(X[:, 0] == ROWS[50, 0], np.nan, 1), "row 50 the utility nan"),
        (lambda X: np.full(len(X), np.inf), "the utility inf"),
        (lambda X: X, r"one number for each row.*shape \(\d+, 3\)"),
        (lambda X: 1.0, "one number for each row"),
        (lambda X: ["a"] * len(X), "one number for each row"),
        (None, "must return a function"),
    ],
)
def test_bad_utilities_are_named(function, message):
    with pytest.raises(InputError, match=f"Mine.*{message}"):
        dask_al.select(ROWS, LABELS, strategy=strategy_of(lambda context: function))


def test_integers_booleans_and_infinity_on_labelled_rows_are_utilities():
    def first(function):
        return dask_al.select(ROWS, LABELS, n=3, strategy=strategy_of(lambda _: function))[0]

    top = 12 + ROWS[12:, 0].argmax()
    assert first(lambda X: (1000 * X[:, 0]).astype(int)) == top
    assert first(lambda X: list(X[:, 0] == ROWS[top, 0])) == top
    with np.errstate(divide="ignore"):
        assert first(lambda X: 1 / cdist(X, ROWS[:12]).min(axis=1)) == 12 + DISTANCES.argmin()


def test_a_scorer_cannot_change_the_users_array():
    X = ROWS.copy()
    with pytest.raises(ValueError, match="read-only"):
        dask_al.select(X, LABELS, strategy=strategy_of(lambda _: lambda X: np.abs(X, out=X)[:, 0]))
    assert (X.flags.writeable, np.array_equal(X, ROWS)) == (True, True)


@pytest.mark.parametrize(
    "model", ["auto", "kernel-ridge", LogisticRegression(), Neighbour()], ids=str
)
def test_five_bootstrap_fits_are_five_models(model, tmp_path):
    found = []

    def committee(context):
        before = context.model.predict_proba(context.sample)
        samples = context.rng.integers(len(context.y), size=(5, len(context.y)))
        members = [context.model.fit(context.X[s], context.y[s]) for s in samples]
        found.append(len({m.predict_proba(context.sample).tobytes() for m in members}))
        assert np.array_equal(before, context.model.predict_proba(context.sample))
        return lambda X: X[:, 0]

    dask_al.select(ROWS, dict(enumerate(TRUTH[:30])), strategy=strategy_of(committee), model=model)
    job = {"runs": 1, "labels": 32, "first_labels": 15, "refit_every": 5, "datasets": "two-clouds"}
    results = dask_al.run(job | {"strategies": strategy_of(committee), "model": model}, tmp_path)
    assert (set(found), results.error.item()) == ({5}, "")


def test_a_model_that_the_scorer_uses_late_is_fitted_once(labelled, client):
    class Counting(Neighbour):
        def fit(self, X, y, costs):
            self.token_ = np.random.default_rng().random()
            return super().fit(X, y, costs)

    late = strategy_of(lambda context: lambda X: np.full(len(X), context.model.token_))
    assert labelled.score(strategy=late, model=Counting()).score.nunique() == 1


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        (lambda c: lambda X: X[:, 0] - X[:, 0].mean(), "depends on its chunk"),
        (lambda c: lambda X: np.arange(len(X)), "depends on its chunk"),
        (lambda c: lambda X: c.rng.random(len(X)), "one seed gives different results"),
        (
            lambda c: partial(np.dot, b=np.random.default_rng().random(8)),
            "one seed gives different",
        ),
        (lambda c: partial(np.dot, b=np.random.default_rng(0).random(8)), "ignores the seed"),
        (lambda c: partial(lambda lock, X: X[:, 0], threading.Lock()), "does not pickle"),
        (lambda c: lambda X: np.log(X[:, 0]), "NaN"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_check_strategy_catches(scorer, message):
    with pytest.raises(AssertionError, match=message):
        check_strategy(strategy_of(scorer))


def test_the_checks_pass_sound_methods():
    check_strategy(NearestLabel())
    check_strategy(strategy_of(lambda c: partial(np.dot, b=c.rng.random(c.X.shape[1]))))
    check_strategy(strategy_of(lambda c: lambda X, rows: c.uniform(rows), uses_rows=True))
    check_model(Neighbour())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cdist(X, self.X_)", "cdist(X - X.mean(axis=0), self.X_)", "depends on its chunk"),
        ("self.X_, self.votes_ =", "Neighbour.X_, Neighbour.votes_ =", "a later fit changes"),
        ("= X, (1", "= X + np.random.default_rng().normal(size=X.shape), (1", "one seed"),
        ("        return self\n", "        self.rows_ = (x for x in X)\n", "does not pickle"),
        ("(1 - self.doubt) *", "2 *", "do not add up to 1"),
        ("np.eye(len(costs))[y]", "np.eye(y.max() + 1)[y][:, np.unique(y)]", "needs a column too"),
        ("self.doubt = doubt", "self.other = doubt", "must store its parameter 'doubt'"),
    ],
)
def test_check_model_catches(old, new, message):
    assert old in PACKAGE
    with pytest.raises(AssertionError, match=message):
        check_model(defined(PACKAGE.replace(old, new))["Neighbour"]())


SKLEARN = """
from sklearn.linear_model import LogisticRegression

class Wrapped(LogisticRegression):
    def predict_proba(self, X):
        return super().predict_proba(1 * X)

def Piped():
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    return make_pipeline(FunctionTransformer(lambda X: X + 0), Wrapped())
"""


@pytest.mark.parametrize(
    ("old", "new", "to_compute"),
    [
        ("import numpy", "# A comment\n\n\nimport numpy", 0),
        ("** self.power", "** (2 * self.power)", 2),
        (".min(axis=1) + OFFSET", ".max(axis=1) + OFFSET", 2),
        ("OFFSET = 0", "OFFSET = 1", 2),
        ("power=1.0", "power=2.0", 2),
        ("argmin", "argmax", 1),
        ("1 * X", "2 * X", 1),
        ("X + 0", "X + 1", 1),
    ],
)
def test_a_cells_key_covers_the_users_code(old, new, to_compute, tmp_path):
    def job(source):
        names = defined(source)
        strategies = [
            {"name": names["NearestLabel"](), "as": model, "model": names[model]()}
            for model in ("Neighbour", "Piped")
        ]
        return {"runs": 1, "labels": 4, "datasets": "two-clouds", "strategies": strategies}

    source = PACKAGE + SKLEARN
    assert dask_al.run(job(source), tmp_path).loss.notnull().all()
    assert dask_al.forecast(job(source.replace(old, new)), tmp_path)["to_compute"] == to_compute


@pytest.mark.slow
def test_a_script_resumes_until_its_helper_module_changes(tmp_path):
    job = {"runs": 1, "labels": 4, "datasets": "two-clouds"}
    script = f"""{PACKAGE}
import helper

class Scaled(NearestLabel):
    kinds = {{"a", "b", "c"}}

    def scorer(self, context):
        return lambda X: helper.FACTOR * X[:, 0]

job = {json.dumps(job)} | {{"strategies": [Scaled()], "model": Neighbour()}}
print(dask_al.forecast(job, "out")["to_compute"])
dask_al.run(job, "out")
"""
    write(tmp_path / "script.py", script)
    printed = []
    for factor in ("1", "1", "-1"):
        write(tmp_path / "helper.py", f"FACTOR = {factor}\n")
        printed.append(python("script.py", cwd=tmp_path).stdout)
    assert printed == ["1\n", "0\n", "1\n"]


def test_an_error_tells_python_users_the_keyword(labelled):
    with pytest.raises(InputError) as caught:
        labelled.label({0: 1})
    assert caught.value.__notes__ == [
        "In Python, give such options as keywords: correct=, ignore_conflicts="
    ]
