"""Strategies, by name. The command line, the docs and the contract tests all read this table."""

from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, listed
from dask_al.core.problem import Strategy
from dask_al.core.settings import require_one_of
from dask_al.strategies import error_reduction, opal, random, uncertainty

STRATEGIES: dict[str, Strategy] = {
    "opal": Strategy(
        "OPAL as published: the best gain over all budgets, times the density",
        opal.published,
        density_power=1,
    ),
    "cspal": Strategy("OPAL that looks only one label ahead", opal.myopic, density_power=1),
    "opal-centred": Strategy(
        "OPAL with a prior centred on the costs, times the root of the density",
        opal.centred,
        density_power=0.5,
    ),
    "uncertainty": Strategy(
        "Rows nearest the cost-weighted decision boundary", uncertainty.uncertainty
    ),
    "uncertainty-self-training": Strategy(
        "Uncertainty once the unlabelled rows count with their predicted classes",
        uncertainty.self_training,
        sample_work=1,
        reconstruction=True,
    ),
    "certainty": Strategy(
        "Rows farthest from the cost-weighted decision boundary",
        uncertainty.certainty,
        reconstruction=True,
    ),
    "margineantu": Strategy(
        "The expected drop in cost on the labelled rows",
        error_reduction.margineantu,
        reconstruction=True,
    ),
    "chapelle": Strategy(
        "The expected drop in error on the unlabelled rows",
        error_reduction.chapelle,
        uses_costs=False,
        sample_work=1.5,
    ),
    "zhao": Strategy(
        "The expected drop in entropy on the unlabelled rows, after Zhao et al.",
        error_reduction.zhao,
        uses_costs=False,
        sample_work=3,
        reconstruction=True,
    ),
    "random": Strategy(
        "A uniform draw", random.prepare, two_classes=False, spreads=False, uses_costs=False
    ),
}
AUTO = "opal-centred"


def strategy_name(name: str) -> str:
    require_one_of("strategy", name, ["auto", *STRATEGIES])
    return AUTO if name == "auto" else name


def choose_strategy(name: str, costs: Costs) -> Strategy:
    strategy = STRATEGIES[strategy_name(name)]
    if strategy.two_classes and len(costs.classes) > 2:
        able = listed(name for name, other in STRATEGIES.items() if not other.two_classes)
        raise InputError(
            f"The strategy {strategy_name(name)!r} needs two classes, but there are "
            f"{len(costs.classes)}: {listed(costs.classes)}. These take any number: {able}."
        )
    return strategy
