"""Strategies, by name. The command line, job files, the docs and the tests all read this table."""

from dataclasses import replace
from functools import partial

from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, listed
from dask_al.core.problem import Strategy
from dask_al.core.settings import AUTO_MODEL, AUTO_STRATEGY, Settings, require_one_of
from dask_al.core.work import Work
from dask_al.models import logistic, require_model, ridge
from dask_al.strategies import (
    alce,
    error_reduction,
    fresh_margin,
    hierarchical,
    model_uncertainty,
    opal,
    probabilistic,
    random,
    risk,
    uncertainty,
)

_binary = partial(Strategy, model="parzen", two_classes=True)

STRATEGIES: dict[str, Strategy] = {
    "opal": _binary(
        "OPAL as published: the best gain over all budgets, times the density",
        opal.published,
        density_power=1,
    ),
    "cspal": _binary("OPAL that looks only one label ahead", opal.myopic, density_power=1),
    "opal-centred": _binary(
        "OPAL with a prior centred on the costs, times the root of the density",
        opal.centred,
        density_power=0.5,
    ),
    "uncertainty": _binary(
        "Rows nearest the cost-weighted decision boundary", uncertainty.uncertainty
    ),
    "uncertainty-self-training": _binary(
        "Uncertainty once the unlabelled rows count with their predicted classes",
        uncertainty.self_training,
        samples=True,
        work=lambda shape: Work(pairs=shape.sample),
        reconstruction=True,
    ),
    "certainty": _binary(
        "Rows farthest from the cost-weighted decision boundary",
        uncertainty.certainty,
        reconstruction=True,
    ),
    "margineantu": _binary(
        "The expected drop in cost on the labelled rows",
        error_reduction.margineantu,
        reconstruction=True,
    ),
    "chapelle": _binary(
        "The expected drop in error on the unlabelled rows",
        error_reduction.chapelle,
        uses_costs=False,
        samples=True,
        work=lambda shape: Work(pairs=2 * shape.sample),
    ),
    "zhao": _binary(
        "The expected drop in entropy on the unlabelled rows, after Zhao et al.",
        error_reduction.zhao,
        uses_costs=False,
        samples=True,
        work=lambda shape: Work(pairs=4 * shape.sample),
        reconstruction=True,
    ),
    "alce": Strategy(
        "ALCE: the distance to the nearest class in an embedding of the costs",
        alce.prepare,
        model="cost-embedding",
        work=ridge.work,  # it fits a regression of its own
    ),
    "distance": Strategy(
        "The smallest top decision value", model_uncertainty.distance, model="svm", uses_costs=False
    ),
    "entropy": Strategy(
        "The entropy of the class probabilities",
        model_uncertainty.entropy,
        model="svm",
        uses_costs=False,
    ),
    "information-density": Strategy(
        "That entropy, times the density",
        model_uncertainty.entropy,
        model="svm",
        density_power=1,
        uses_costs=False,
        reconstruction=True,
    ),
    "hierarchical": Strategy(
        "A draw from the clusters that may still be mixed",
        hierarchical.prepare,
        model="svm",
        draws=True,
        uses_costs=False,
        samples=True,
    ),
    "max-expected-cost": Strategy("The expected cost of the prediction", risk.max_expected_cost),
    "cost-margin": Strategy(
        "The smallest gap between the two lowest expected costs", risk.cost_margin
    ),
    "dgs": Strategy(
        "A draw among the rows whose cost margin is small for their novelty",
        risk.dgs,
        work=ridge.novelty_work,
        reconstruction=True,
    ),
    "mcpal": Strategy(
        "OPAL's gain for any number of classes, a few labels ahead, times the density",
        probabilistic.mcpal,
        work=lambda shape: Work(row=2 * shape.classes**2),
        density_power=1,
        model="parzen",
    ),
    "xpal": Strategy(
        "The expected saving from the decisions that one more label would change",
        probabilistic.xpal,
        model="parzen",
        samples=True,
        work=probabilistic.xpal_work,
    ),
    "fresh-margin": Strategy(
        "Close calls between two predictions, where rows are many and labels few",
        fresh_margin.prepare,
        density_power=1,
        skips_density=fresh_margin.seeks_outliers,
        widening=fresh_margin.WIDENING,
    ),
    "random": Strategy("A uniform draw", random.prepare, draws=True, uses_costs=False),
}


def require_names(settings: Settings) -> None:
    require_one_of("strategy", settings.strategy, ["auto", *STRATEGIES])
    require_model(settings.model)


def resolved(settings: Settings, labels: int) -> Settings:
    """With a strategy and a model in place of `auto`."""
    require_names(settings)
    name = AUTO_STRATEGY if settings.strategy == "auto" else settings.strategy
    # The kernel models would ignore counted neighbourhoods.
    needs_parzen = settings.neighbourhood == "counts" or labels > logistic.MOST_LABELS
    usual = STRATEGIES[name].model or ("parzen" if needs_parzen else AUTO_MODEL)
    return replace(
        settings, strategy=name, model=usual if settings.model == "auto" else settings.model
    )


def require_able(name: str, costs: Costs) -> None:
    if STRATEGIES[name].two_classes and len(costs.classes) > 2:
        able = [name for name, other in STRATEGIES.items() if not other.two_classes]
        raise InputError(
            f"The strategy {name!r} needs two classes, but there are {len(costs.classes)}: "
            f"{listed(costs.classes)}. These take any number: {listed(['auto', *able], 40)}."
        )
