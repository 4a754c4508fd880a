"""A job is checked as a whole before any work starts."""

import re
from pathlib import Path

import pytest

import dask_al
from dask_al.experiments.job import Job
from tests.support.helpers import contents, python, write

ROOT = Path(__file__).parent.parent.parent


def refused(job, tmp_path, message):
    with pytest.raises(dask_al.InputError, match=message):
        dask_al.run(job, tmp_path / "out")
    return not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rnus": 3}, "Unknown key 'rnus'. Did you mean 'runs'"),
        ({"runs": 0}, "runs must be a whole number"),
        ({"runs": 1_000_000}, "6,000,000 cells pass the limit"),
        ({"runs": 300_000, "labels": 80}, "would take .* GiB"),
        ({"labels": 81}, "'mail': 81 labels are more than its 80 training rows"),
        ({"checkpoints": [0.5]}, "either 'labels' or 'checkpoints'"),
        ({"first_labels": 4}, "8 first labels are more than the 6 in all"),
        ({"model": "parsen"}, "Did you mean 'parzen'"),
        ({"tau": [0.1, 1.5]}, "tau must be a number from 0 to 1"),
        ({"tau": [0.1, 0.1]}, "Two costs are called 'tau=0.1'"),
        ({"tau": []}, "'tau' is empty"),
        ({"costs": "c.csv"}, "either 'tau' or 'costs'"),
        ({"strategies": ["opal", "Chapele"]}, r"strategy 2 \(Chapele\).*Did you mean 'chapelle'"),
        ({"strategies": ["opal", {"name": "opal", "lookahead": 5}]}, "Two strategies .* 'as'"),
        ({"strategies": [{"name": "opal", "lookahaed": 5}]}, "Did you mean 'lookahead'"),
        ({"strategies": [{"name": "opal", "lookahead": 0}]}, "lookahead must be"),
        ({"strategies": [{"as": "x"}]}, "'name' is missing"),
        ({"strategies": [3]}, "Expected a name, .* or a table"),
        ({"strategies": [{"name": "opal", "bandwidth": [1, 2]}]}, "each of the 3 features"),
        ({"datasets": ["seed"]}, "Did you mean 'seeds'"),
        ({"datasets": [{"name": "seeds", "runs": 3}]}, "'runs' belongs to the job"),
        ({"datasets": [{"name": "claims", "label": "y"}]}, "'path' is missing"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_in_the_job(job, tmp_path, change, message):
    assert refused(job | change, tmp_path, message)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"path": "nowhere.csv"}, "nowhere.csv does not exist"),
        ({"label": "outcome"}, "no column 'outcome'"),
        ({"positive": "eggs"}, "'eggs' is not among 'ham', 'spam'"),
        ({"positive": None}, "tau needs a positive class"),
        ({"id": None}, "'id' holds text .* keys of the data set"),
        ({"train": 120}, "leaves none to test on"),
        ({"train": 1.0}, "leaves none to test on"),
        ({"train": "half"}, "train, unless a share"),
        ({"scale": "min-max"}, "Did you mean 'minmax'"),
        ({"separator": 5}, "separator must be text"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_in_a_data_set(job, tmp_path, change, message):
    entry = {key: value for key, value in (job["datasets"][0] | change).items() if value}
    assert refused(job | {"datasets": [entry]}, tmp_path, message)


@pytest.mark.parametrize(
    ("label", "message"), [("", "line 9: the label is blank"), ("SPAM", "9: Is")]
)
def test_a_doubtful_label_is_refused_by_line(job, frame, tmp_path, label, message):
    frame.loc[:6, "truth"], frame.loc[7, "truth"] = "spam", label
    frame.to_csv(tmp_path / "mail.csv", index=False)
    assert refused(job, tmp_path, message)


@pytest.mark.parametrize(
    ("given", "expected"), [([0.1, 0.5, 1], [8, 40, 80]), ([1, 5], [1, 5]), ([0.5, 2], None)]
)
def test_checkpoints_are_shares_or_counts(job, tmp_path, given, expected):
    del job["labels"]
    job |= {"checkpoints": given, "strategies": "random"}
    if expected:
        assert dask_al.run(job, tmp_path / "out").labels[0].to_numpy().tolist() == expected
    else:
        assert refused(job, tmp_path, "count in checkpoints must be a whole number")


def test_a_folder_that_holds_something_else_is_left_alone(job, pool, tmp_path):
    before = contents(tmp_path)
    for out, message in (
        (tmp_path, "other than"),
        (tmp_path / "pool", "other than"),
        (tmp_path / "mail.csv", "is a file"),
    ):
        with pytest.raises(dask_al.InputError, match=message):
            dask_al.run(job, out)
    with pytest.raises(dask_al.InputError, match="holds no results"):
        dask_al.open_results(tmp_path / "nowhere")
    assert contents(tmp_path) == before


def test_files_lie_beside_the_job_and_read_as_people_save_them(job, frame, tmp_path):
    text = frame.to_csv(index=False, sep=";", decimal=",").replace("truth", "Truth")
    write(tmp_path / "export.csv", f"Mail, week 7\r\n{text}\r\n")
    write(tmp_path / "costs.csv", "truth,predicted,cost\nspam,ham,8\nham,spam,2\n")
    lines = [
        '\ufeffruns = 3\nlabels = 6\ncosts = "costs.csv"\nstrategies = ["opal"]\nmodel = "parzen"',
        '[[datasets]]\npath = "export.csv"\nlabel = "truth"\nid = "id"\ntrain = 80',
        "bandwidth = 0.5",
    ]
    loss = dask_al.run(write(tmp_path / "job.toml", "\n".join(lines)), tmp_path / "a").loss
    by_tau = dask_al.run(job, tmp_path / "b").loss
    assert loss[0, 0, 0].to_numpy() == pytest.approx(10 * by_tau[0, 0, 0].to_numpy())
    write(tmp_path / "costs.csv", "truth,predicted,cost\nspam,eggs,8\neggs,spam,2\n")
    assert refused(tmp_path / "job.toml", tmp_path, "'ham', 'spam', but the costs name 'eggs'")


@pytest.mark.slow
def test_the_command_counts_in_a_dry_run_and_names_a_syntax_error(tmp_path):
    options = ["--out", tmp_path / "out", "--dry-run", "--workers", "1"]
    done = python("-m", "dask_al", "run", ROOT / "jobs/quick.toml", *options)
    assert re.fullmatch(r"1,350 cells, 1,350 to compute: about .* on 1 core\.\n", done.stdout)
    done = python("-m", "dask_al", "run", write(tmp_path / "j.toml", "runs = \n"), *options)
    assert done.returncode == 1
    assert re.fullmatch(r"Error: .*j\.toml is not a TOML file.*line 1.*\n", done.stderr)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("path", sorted(ROOT.glob("jobs/*.toml")), ids=lambda path: path.stem)
def test_the_shipped_jobs_are_valid(path, tmp_path):
    # A benchmark writes the leaderboard's cost files, so a fresh clone has none.
    write(tmp_path / "costs.csv", "truth,predicted,cost\na,b,1\nb,a,5\n")
    text = re.sub(r'"\.\./build/[^"]*\.csv"', '"costs.csv"', path.read_text())
    assert Job(write(tmp_path / "job.toml", text)).cells > 0


@pytest.mark.datasets
@pytest.mark.parametrize("path", sorted(ROOT.glob("jobs/opal*.toml")), ids=lambda path: path.stem)
def test_one_run_of_the_opal_jobs(path, tmp_path):
    job = write(tmp_path / "job.toml", path.read_text().replace("runs = 100", "runs = 1"))
    assert dask_al.run(job, tmp_path / "out").loss.notnull().all()
