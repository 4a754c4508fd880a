from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.tasks import packed, still_to_do


def test_whole_runs_come_first_and_the_slowest_strategy_first_in_each():
    job = Job({"runs": 3, "strategies": ["random", "margin"], "datasets": ["two-clouds"]})
    quick, slow = Design(job).pairings
    work = {pairing: list(still_to_do(pairing, 3, set())) for pairing in (quick, slow)}
    tasks = packed(work, {quick: (10, 0), slow: (20, 0)}, cores=2)
    found = [(run, str(trial.learner.strategy)) for task in tasks for trial, run in task.todo]
    assert found == [(run, name) for run in range(3) for name in ("margin", "random")]
