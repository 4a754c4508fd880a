import pytest


@pytest.fixture
def job(frame, tmp_path):
    frame.to_csv(tmp_path / "mail.csv", index=False)
    table = {"path": str(tmp_path / "mail.csv"), "id": "id", "label": "truth", "positive": "spam"}
    return {
        "runs": 3,
        "labels": 6,
        "model": "parzen",
        "tau": [0.2, 0.7],
        "strategies": ["opal", "chapelle", "random"],
        "datasets": [table | {"train": 80, "bandwidth": 0.5}],
    }
