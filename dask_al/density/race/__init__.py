"""The race, which proves that the first row of an ask scores nearly best."""

from dask_al.density.race.race import Outcome, run_race

__all__ = ["Outcome", "run_race"]
