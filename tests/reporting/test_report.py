import json
import os
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dask_al
from dask_al.reporting import comparisons
from tests.support.helpers import records, write

HOSTILE = "=1+1 <script>$\\x$"
JOB = {
    "runs": 12,
    "labels": 12,
    "tau": [0.1, 0.5],
    "model": "parzen",
    "strategies": ["opal", "random", {"name": "certainty", "as": HOSTILE}],
    "datasets": ["checkerboard", {"name": "two-clouds", "as": "../<b>clouds"}],
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    dask_al.run(JOB, folder)
    dask_al.report(folder)
    return folder


def line(out, name, **cells):
    table = pd.read_csv(out / "report" / f"{name}.csv")
    (found,) = table[(table[list(cells)] == pd.Series(cells)).all(axis=1)].itertuples()
    return found


def losses(out, strategy, **place):
    return dask_al.open_results(out).loss.sel(strategy=strategy, **place).to_numpy()


def test_curves_have_t_intervals(out):
    place = {"dataset": "checkerboard", "costs": "tau=0.5", "checkpoint": 5}
    found, values = line(out, "curves", strategy="random", **place), losses(out, "random", **place)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.labels, found.runs, found.mean) == (6, 12, pytest.approx(values.mean()))
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_win_shares_pool_the_data_sets(out):
    place = {"costs": "tau=0.1", "checkpoint": 11}
    gaps = (losses(out, "opal", **place) - losses(out, "random", **place)).ravel().round(10)
    found = line(out, "win-shares", strategy="random", **place)
    assert (found.at, found.pairs) == ("12 labels", 24)
    assert (found.wins, found.losses) == pytest.approx((np.mean(gaps < 0), np.mean(gaps > 0)))
    assert found.p_better == pytest.approx(stats.wilcoxon(gaps, alternative="less").pvalue, rel=0.3)
    assert found.p_better + found.p_worse == pytest.approx(1, abs=0.02)


def test_verdicts_are_paired_t_tests(out):
    table = pd.read_csv(out / "report/paired-differences.csv").query("strategy == 'random'")
    results = dask_al.open_results(out)
    assert set(table.verdict) >= {"win", "tie"}
    for row in table[table.low < table.high].itertuples():
        pair = results.loss.sel(dataset=row.dataset, costs=row.costs, checkpoint=row.checkpoint)
        test = stats.ttest_rel(pair[0], pair[1])
        assert row.verdict == ("tie" if test.pvalue >= 0.05 else "loss" if test[0] > 0 else "win")


def test_equal_costs_tie_despite_rounding(out):
    results = dask_al.open_results(out)
    results.loss[:, :, 0], results.loss[:, :, 1:] = 3 * 0.1, 0.3
    table = comparisons.win_shares(results, "opal")
    assert (table.ties == 1).all()
    assert (table.p_worse == 1).all()


def test_labels_needed_and_the_constant_prediction(out):
    place = {"dataset": "checkerboard", "costs": "tau=0.5"}
    target = losses(out, "random", **place)[:, -1].mean()
    first = np.flatnonzero(losses(out, "opal", **place).mean(axis=0) <= target)[0] + 1
    found = line(out, "labels-needed", strategy="opal", **place)
    assert (found.needed, found.target) == (first, pytest.approx(target))
    results = dask_al.open_results(out)
    negatives, positives = results.confusion[:, 0, 0, :, 0].sum("predicted").transpose("truth", ...)
    constant = np.minimum(results.tau * negatives, (1 - results.tau) * positives) / results.test
    ratio = results.loss.sel(strategy="opal", checkpoint=11).mean("run") / constant.mean("run")
    assert line(out, "overall", strategy="opal").final == pytest.approx(float(ratio.mean()))


def test_users_text_stays_text(out):
    page = (out / "report.html").read_text()
    assert "<script" not in page
    assert "<b>" not in page
    assert f"{HOSTILE}\xa0‡" in unescape(page)
    assert {row["strategy"] for row in records((out / "report/curves.csv").read_text())} >= {
        f"'{HOSTILE}"
    }
    assert sorted(path.name for path in out.rglob("*.png")) == [
        "critical-difference-1.png",
        "curves-1-checkerboard.png",
        "curves-2--b-clouds.png",
    ]
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kept", [0, 1, 4])
def test_a_partial_grid_says_what_is_missing(out, tmp_path, kept):
    copy = shutil.copytree(out, tmp_path / "copy")
    for file in sorted(copy.glob("cells/*"))[kept:]:
        file.unlink()
    missing = int(dask_al.open_results(copy).seconds.isnull().sum())
    assert (
        f"partial: {missing} cells are missing"
        in dask_al.report(copy, reference="random").read_text()
    )
    assert pd.read_csv(copy / "report/missing.csv").missing.sum() == missing > 0


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_one_run_of_one_strategy_at_one_checkpoint(tmp_path):
    dask_al.run(
        {"runs": 1, "checkpoints": 5, "strategies": "opal", "datasets": "two-clouds"}, tmp_path
    )
    assert "needs finished runs of two strategies" in dask_al.report(tmp_path).read_text()
    with pytest.raises(dask_al.InputError, match="Did you mean 'opal'"):
        dask_al.report(tmp_path, reference="opel")


PROBE = """<iframe src="report.html" width="420" onload="
  const page = this.contentDocument;
  document.body.textContent = JSON.stringify({
    pictures: [...page.images].map(image => image.naturalWidth),
    requests: this.contentWindow.performance.getEntriesByType('resource').length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    text: page.body.innerText});
"></iframe><link rel="icon" href="data:,">"""


@pytest.mark.browser
def test_the_page_stands_alone_in_a_browser(out, server, tmp_path):
    shutil.copy(out / "report.html", server.folder)
    write(server.folder / "probe.html", PROBE)
    flags = [
        *("--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"),
        *("--disable-component-update", "--disable-sync", "--no-proxy-server", "--dump-dom"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, f"{server.url}/probe.html"]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    seen = json.loads(unescape(re.search("<body>(.*)</body>", shown, re.DOTALL)[1]))
    assert [width > 500 for width in seen["pictures"]] == [True, True, True]
    assert (seen["requests"], seen["overflow"]) == (0, 0)
    assert [path for path in server.asked if "favicon" not in path] == [
        "/probe.html",
        "/report.html",
    ]
    assert HOSTILE in seen["text"]
    assert "144 of 144 cells" in seen["text"]


@pytest.mark.parametrize("has_audit", [False, True])
def test_a_pools_page_opens_plainly_and_sets_commands_as_code(pool, frame, tmp_path, has_audit):
    pool.label(frame.set_index("id").truth[:20])
    pool.set_costs(rename={"spam": "<i>spam"})
    if has_audit:
        pool.audit(10)
    page = dask_al.report(tmp_path / "pool").read_text()
    assert page.split("</h1>")[1].lstrip().startswith('<p class="decision">The model expects to')
    assert ("<code>dask-al audit --unanswered</code>" in page) == has_audit
    assert "`" not in page
    assert "<i>" not in page
