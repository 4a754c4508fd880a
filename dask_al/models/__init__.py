"""Classifiers, by name. Importing this package loads none of them."""

from dask_al.core.method import Registry
from dask_al.models.base import Model

MODELS = Registry(
    "model",
    "dask_al.models",
    Model,
    {
        "auto": "auto:Auto",
        "parzen": "parzen:Parzen",
        "naive-bayes": "naive_bayes:NaiveBayes",
        "gaussian-process": "gaussian_process:GaussianProcess",
        "kernel-logistic": "logistic:KernelLogistic",
        "kernel-ridge": "ridge:KernelRidge",
        "cost-embedding": "cost_embedding:CostEmbedding",
        "svm": "svm:Svm",
        "svm-bayes": "svm:BayesSvm",
    },
)
