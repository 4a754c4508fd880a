"""Query strategies, by name. Importing this package loads none of them."""

from dask_al.core.method import Registry
from dask_al.strategies.base import Strategy

STRATEGIES = Registry(
    "strategy",
    "dask_al.strategies",
    Strategy,
    {
        "auto": "weighted_risk:WeightedRisk",
        "opal": "opal:Opal",
        "cspal": "opal:CsPal",
        "opal-centred": "opal:CentredOpal",
        "uncertainty": "uncertainty:Uncertainty",
        "uncertainty-self-training": "uncertainty:SelfTraining",
        "certainty": "uncertainty:Certainty",
        "margineantu": "error_reduction:Margineantu",
        "chapelle": "error_reduction:Chapelle",
        "zhao": "error_reduction:Zhao",
        "alce": "alce:Alce",
        "distance": "model_uncertainty:Distance",
        "entropy": "model_uncertainty:Entropy",
        "information-density": "model_uncertainty:InformationDensity",
        "hierarchical": "hierarchical:Hierarchical",
        "max-expected-cost": "risk:MaxExpectedCost",
        "cost-margin": "risk:CostMargin",
        "dgs": "risk:Dgs",
        "mcpal": "probabilistic:McPal",
        "xpal": "probabilistic:XPal",
        "margin": "margin:Margin",
        "committee": "committee:Committee",
        "bald": "committee:Bald",
        "coreset": "coreset:CoreSet",
        "badge": "badge:Badge",
        "typiclust": "typiclust:TypiClust",
        "probcover": "probcover:ProbCover",
        "weighted-risk": "weighted_risk:WeightedRisk",
        "fresh-margin": "weighted_risk:FreshMargin",
        "random": "random:Random",
    },
)
