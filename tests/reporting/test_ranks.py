"""Mean ranks, the critical difference, the win matrix, LaTeX, and the labels needed."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dask_al
from dask_al.reporting import ranks, summaries
from dask_al.reporting.latex import as_latex
from dask_al.reporting.rank_diagram import alike_groups
from dask_al.reporting.views import PageTable

NAMES = ["margin", "coreset", "certainty", "random"]
JOB = {
    "runs": 6,
    "checkpoints": [4, 8, 12, 16],
    "batch": 4,
    "model": "parzen",
    "strategies": NAMES,
    "datasets": ["checkerboard", "two-clouds", "breast-cancer"],
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    dask_al.run(JOB, folder)
    dask_al.report(folder)
    return folder


@pytest.fixture
def results(out):
    return dask_al.open_results(out)


@pytest.mark.parametrize(("measure", "sign"), [("loss", 1), ("macro_f1", -1)])
def test_ranks_and_friedmans_test_are_scipys(out, results, measure, sign):
    areas = sign * results[f"{measure}_area"][:, 0].mean("run").values
    table = pd.read_csv(out / "report/mean-ranks.csv").set_index("strategy")
    expected = stats.rankdata(areas, axis=1).mean(axis=0)
    assert table[measure][NAMES].tolist() == pytest.approx(expected)
    (ranking,) = ranks.rankings(results, measure)
    assert ranking.order.is_monotonic_increasing
    assert ranking.p_value == pytest.approx(permuted(areas), abs=0.02)


def permuted(areas):
    def statistic(*columns, axis):
        return stats.friedmanchisquare(*columns, axis=axis).statistic

    options = {"permutation_type": "samples", "alternative": "greater", "random_state": 0}
    return stats.permutation_test(list(areas.T), statistic, **options).pvalue


@pytest.mark.parametrize(("blocks", "count"), [(4, 2), (5, 2), (16, 2), (3, 3), (8, 4), (30, 5)])
def test_equal_strategies_differ_significantly_in_at_most_one_report_of_twenty(blocks, count):
    generator = np.random.default_rng(0)
    tables = stats.rankdata(generator.random((200, blocks, count)), axis=2)
    share = np.mean([ranks._friedman(table) < 0.05 for table in tables])
    assert share == 0 if count == 2 and blocks <= 5 else share < 0.075


def test_the_critical_difference_is_demsars():
    """His worked example has four classifiers on fourteen data sets."""
    order = pd.DataFrame({"strategy": NAMES, "loss": [1.964, 2, 2.893, 3.143]})
    p_value = ranks._friedman(np.tile(order.loss, (14, 1)))
    ranking = ranks.RankedStrategies("", "loss", order, pd.DataFrame(), 14, "data set", [], p_value)
    assert ranking.critical_difference == pytest.approx(1.25, abs=0.005)
    assert ranking.p_value == pytest.approx(stats.chi2.sf(9.28, 3), rel=0.01)


def test_bars_join_the_longest_runs_of_alike_ranks():
    assert alike_groups([1, 1.5, 1.9, 2.6, 5], 1) == [(1, 1.9), (1.9, 2.6)]


def test_wins_are_paired_t_tests(out, results):
    table = pd.read_csv(out / "report/win-matrix.csv")
    assert (len(table), table.wins.max() > 0) == (12, True)
    for row in table.itertuples():
        pair = (results.loss_area[:, 0].sel(strategy=name) for name in (row.strategy, row.other))
        test = stats.ttest_rel(*pair, axis=1)
        assert row.wins == ((test.pvalue < 0.05) & (test.statistic < 0)).sum()


def test_only_runs_that_all_finished_are_ranked(results):
    results.loss_area[:] = np.arange(4.0)[:, None] + 10 * np.arange(6)
    results.loss_area[:, :, 3, 1:] = np.nan  # its one run is easy for all
    (ranking,) = ranks.rankings(results, "loss")
    assert ranking.order[NAMES].tolist() == [1, 2, 3, 4]


def test_the_page_opens_with_the_ranks(out):
    page = (out / "report.html").read_text()
    assert page.index("best mean rank") < page.index("<img") < page.index("<table")
    with pytest.raises(dask_al.InputError, match="Did you mean 'macro_f1'"):
        dask_al.report(out, measure="macro-f1")


def test_users_text_stays_text_in_latex():
    lines = (
        as_latex(PageTable(["a_b", "50 %"], [["[x] & \\input{y}", "$1^2$"]], 1))
        .decode()
        .split("\n")
    )
    assert lines[3] == r"a\_b & 50 \% \\"
    assert lines[5] == r"{[}x] \& \textbackslash{}input\{y\} & \$1\textasciicircum{}2\$ \\"


def test_an_edited_table_is_kept(out, caplog):
    edited, untouched = out / "report/mean-ranks-1.tex", out / "report/win-matrix-1.tex"
    edited.write_text(text := edited.read_text().replace("margin", r"\textbf{margin}"))
    dask_al.report(out, measure="rare_recall")
    assert (edited.read_text(), "mean-ranks-1.tex" in caplog.text) == (text, True)
    assert untouched.name not in caplog.text


@pytest.mark.parametrize(
    ("curve", "random", "needed"),
    [
        ([0.1, 0.3, 0.1, 0.05], 0.1, 12),  # a first match by chance does not count
        ([0.1, 0.1, 0.1, 0.1], 0.1, 4),
        ([0.1, 0.1, 0.1, 0.2], 0.1, np.nan),
        ([0.6, 0.6, 0.6, 0.6], 0.6, np.nan),  # no better than a constant prediction
    ],
)
def test_labels_needed_are_those_from_which_on_a_strategy_is_as_good(
    results, curve, random, needed
):
    results.loss[:, :, 0], results.loss[:, :, 3] = np.array(curve), random
    found = summaries.labels_needed(results).query("strategy == 'margin'").needed
    np.testing.assert_array_equal(found, [needed] * 3)
