import doctest
import inspect
import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dask_al
from dask_al.cli import group
from dask_al.models import MODELS
from dask_al.query.learner import known_settings
from dask_al.strategies import STRATEGIES
from tests.support.helpers import python

DOCS = Path(__file__).parent.parent / "docs"
PAGES = [*sorted(DOCS.rglob("*.md")), DOCS.parent / "README.md", DOCS.parent / "CHANGELOG.md"]


def blocks(page, language):
    """The code blocks of a page that are in this language."""
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def docstring_examples():
    """The doctests of every module in the package."""
    for path in sorted((DOCS.parent / "dask_al").rglob("*.py")):
        if ">>>" in path.read_text():
            name = ".".join(path.relative_to(DOCS.parent).with_suffix("").parts)
            module = import_module(name.removesuffix(".__init__"))
            yield from (test for test in doctest.DocTestFinder().find(module) if test.examples)


def public_objects():
    """The functions and classes in `__all__`, and the public methods of `Project` and `Sheet`."""
    found = {name: getattr(dask_al, name) for name in dask_al.__all__}
    found |= {name: getattr(dask_al.testing, name) for name in dask_al.testing.__all__}
    for owner in (dask_al.Project, dask_al.Sheet):
        for name, method in inspect.getmembers(owner, inspect.isfunction):
            if not name.startswith("_"):
                found[f"{owner.__name__}.{name}"] = method
    return [pytest.param(value, id=name) for name, value in found.items() if callable(value)]


@pytest.mark.parametrize("example", list(docstring_examples()), ids=lambda test: test.name)
def test_the_examples_in_docstrings_run(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example.globs = {"dask_al": dask_al, "np": np, "pd": pd}  # as docs/reference/api.md promises
    assert (
        doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(example).failed == 0
    )


@pytest.mark.parametrize("public", public_objects())
def test_a_public_docstring_has_an_example_and_every_parameter(public):
    text = inspect.getdoc(public)
    assert ">>>" in text
    if inspect.isfunction(public):
        entries = re.findall(r"^(?:\*\*(\w+)|(\w[\w, ]*) : .*)$", text, re.MULTILINE)
        described = {name for entry in entries for name in "".join(entry).split(", ")}
        assert set(inspect.signature(public).parameters) - {"self"} <= described


def write_claims():
    """The tables that the guide speaks of. It returns the true class of each claim."""
    generator = np.random.default_rng(0)
    claims = pd.DataFrame(
        {
            "claim": [f"C-{number}" for number in range(101, 1101)],
            "amount": generator.lognormal(7, 1, 1000).round(2),
            "city": generator.choice(["Oslo", "Bergen"], 1000),
            "filed": pd.date_range("2024-01-08", periods=1000, freq="h").date,
            "note": [f"Damage number {number}" for number in range(1000)],
        }
    )
    claims.loc[claims.claim == "C-103", "amount"] = 9400
    known = claims.assign(outcome=np.where(claims.amount > 3000, "fraud", "ok"))
    claims[:600].to_csv("claims.csv", index=False)
    claims[600:700].to_csv("march.csv", index=False)
    claims[700:800].to_csv("april.csv", index=False)
    known[800:].to_csv("last-year.csv", index=False)
    known[800:].query("outcome == 'fraud'")[:2].to_csv("old-frauds.csv", index=False)
    return known.set_index("claim").outcome


def run_commands(script, truth):
    """Run a block's `dask-al` commands, and fill in each sheet that one writes."""
    for line in script.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "dask-al"
        result = CliRunner().invoke(group, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        if arguments[0] in ("ask", "audit") and "--out" in arguments:
            fill_in(Path(arguments[arguments.index("--out") + 1]), truth)


def fill_in(path, truth):
    is_csv = path.suffix == ".csv"
    sheet = pd.read_csv(path) if is_csv else pd.read_excel(path)
    sheet["label"] = sheet.id.map(truth)
    (sheet.to_csv if is_csv else sheet.to_excel)(path, index=False)


def test_the_commands_of_the_readme_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, commands = blocks("../README.md", "sh")
    run_commands(commands, write_claims())
    assert len(pd.read_csv("predictions.csv")) == 600


def test_the_commands_of_the_guide_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = write_claims()
    Path("known.csv").write_text(*blocks("guide/planning.md", "text"))
    for page in ("pools", "planning", "labelling", "teams", "auditing", "predicting"):
        run_commands("".join(blocks(f"guide/{page}.md", "sh")), truth)
    status = dask_al.open_pool("claims.zarr").status(advice=False)
    assert (status["labelled"], status["audit"]["rows"]) == (1 + 2 + 25 + 25, 200)
    exec(*blocks("guide/predicting.md", "python"), names := {})
    assert names["predictions"].tolist() == pd.read_csv("decisions.csv").prediction.tolist()
    run_commands("".join(blocks("guide/searching.md", "sh")), truth)
    assert dask_al.open_pool("claims.zarr").status()["search"]["fraud"]["count"] > 10
    Path("my_labeller.py").write_text(*blocks("guide/machines.md", "python"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    run_commands("".join(blocks("guide/machines.md", "sh")), truth)
    assert dask_al.open_pool("claims.zarr").status()["labellers"]["machine"]["answers"] == 100


@pytest.mark.slow
def test_the_examples_of_jobs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("compare.toml").write_text(*blocks("guide/strategies.md", "toml"))
    run_commands(*blocks("guide/strategies.md", "sh"), write_claims())
    assert Path("results/report.html").exists()
    exec(*blocks("guide/strategies.md", "python"), names := {})
    assert names["results"].loss.notnull().all()
    Path("job.toml").write_text(*blocks("reference/jobs.md", "toml"))
    assert dask_al.forecast("job.toml", "other")["cells"] == 2 * 2 * 3 * 2 * 10


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks("guide/python.md", "python"):
        exec(example, names)
    assert names["pool"].status()["labelled"] == 40
    assert len(set(names["rows"])) == 10


@pytest.mark.slow
def test_the_examples_of_extending_run_as_a_script(tmp_path):
    examples = blocks("reference/extending.md", "python")
    assert examples[0].count("\n") < 30
    (tmp_path / "script.py").write_text("\n".join(examples))
    done = python("script.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_every_setting_strategy_and_model_is_documented():
    text = (DOCS / "reference/settings.md").read_text()
    names = [*known_settings(), *STRATEGIES, *MODELS]
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.slow
def test_the_gain_plots_are_drawn(tmp_path):
    assert python(DOCS.parent / "examples/gain_plots.py", tmp_path).returncode == 0
    assert [path.stat().st_size > 20_000 for path in tmp_path.iterdir()] == [True, True]


def follow(page, folder):
    """A page's text, and what its commands print. A block that installs something is left out."""
    text = (DOCS / page).read_text()
    (folder / "examples").symlink_to(DOCS.parent / "examples")
    script = "\n".join(block for block in blocks(page, "sh") if not block.startswith("pip "))
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "stderr": subprocess.STDOUT}
    return text, subprocess.check_output(["bash", "-ec", script], **options, text=True)


def roughly(text):
    """The text with long numbers rounded, since their last digits depend on the processor."""
    return re.sub(r"\d\.\d{6,}", lambda number: f"{float(number[0]):.3g}", text)


@pytest.mark.hub
def test_the_tutorial_on_texts(tmp_path):
    text, said = follow("guide/text-tutorial.md", tmp_path)
    assert "Text 'remarks': 384 features" in said
    assert "No label backs" in said
    assert "ABORTED TAKEOFF AFTER 2 DEER" in (tmp_path / "sheet-1.csv").read_text()
    for block in blocks("guide/text-tutorial.md", "text"):
        number = r"\d[\d,.]*\d"
        pattern = f"({number})".join(map(re.escape, re.split(number, block)))
        expected = [float(each.replace(",", "")) for each in re.findall(number, block)]
        found = [float(each.replace(",", "")) for each in re.search(pattern, said).groups()]
        assert found == pytest.approx(expected, rel=0.15)
    low, high = map(float, re.search(r"recall is \S+ % \((\S+) to (\S+) %", said).groups())
    true = int(re.search(r"of 544 aborted take-offs, which is (\d+) %", said)[1])
    assert low < true < high
    assert true == pytest.approx(int(re.search(r"true recall is about (\d+) %", text)[1]), abs=3)


@pytest.mark.datasets
def test_the_tutorial(tmp_path):
    text, said = follow("guide/tutorial.md", tmp_path)
    sheet, status, evaluation = blocks("guide/tutorial.md", "text")
    assert roughly(sheet) in roughly(said)
    assert status in said
    assert evaluation in said
    assert "To decide whether to stop" in said
    accept, refuse, ours = map(float, re.findall(r"([\d.]+) for each application", said))
    assert (accept, refuse) == pytest.approx((1120, 500), rel=0.05)
    assert ours == pytest.approx(
        float(re.search(r"these decisions cost about ([\d.]+)\.", text)[1]), rel=0.05
    )
    assert ours < refuse
    assert len((tmp_path / "riskiest.csv").read_text().splitlines()) == 1 + 20
    low, high = re.search(r"The model +[\d.]+ \(([\d.]+) to ([\d.]+)\)", evaluation).groups()
    assert float(low) < ours < float(high)


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    titles = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_links_between_pages_lead_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_pages_that_other_files_name_exist():
    folders = ("dask_al", "benchmarks", "examples", "tests", "cluster", "jobs")
    files = [file for folder in folders for file in (DOCS.parent / folder).rglob("*")]
    texts = [file.read_text() for file in files if file.suffix in (".py", ".toml", ".sh")]
    named = set(re.findall(r"\bdocs/([\w/-]+\.md)", "\n".join(texts)))
    assert named
    assert [name for name in named if not (DOCS / name).exists()] == []
