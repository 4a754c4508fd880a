"""A saved model: a zip file of `model.json` and plain `.npy` arrays. See docs/formats.md."""

import io
import json
import zlib
from dataclasses import replace
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from dask_al.columns.schema import Schema
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, StorageError
from dask_al.core.moments import STATISTICS, Moments
from dask_al.core.version import __version__
from dask_al.inference.table_predictor import TablePredictor
from dask_al.models import MODELS
from dask_al.models.fitted import FittedModel
from dask_al.models.probabilities import ClassFrequencies
from dask_al.models.saving import SavableModel, StoredArrays
from dask_al.query.predict import Predictor
from dask_al.storage.folder import PathLike
from dask_al.storage.output_files import OutputFile, S3OutputFile, output_file, write_all
from dask_al.storage.user_files import File, find_file

FORMAT = "dask-al model"
FORMAT_VERSION = 2  # only a model with formulas or stated shares needs it
_HEADER = "model.json"
_MOST_BYTES = 2**32  # unpacked


def model_output(path: PathLike, force: bool) -> OutputFile | S3OutputFile:
    return output_file(path, _is_model, force)


def write_model(model: TablePredictor, path: PathLike, force: bool) -> None:
    estimator = model.predictor.model.estimator
    kind = next((name for name, kind in _kinds().items() if type(estimator) is kind), None)
    stands_in = model.kept is not None and estimator.uses_hints  # for a pipeline, with row numbers
    if kind is None or not isinstance(estimator, SavableModel) or stands_in:
        raise InputError(
            f"The model {estimator} cannot be saved, since loading it would run code. Use a "
            "built-in model. In Python, you can also pickle what `fit` returns, at your own risk."
        )
    arrays = estimator.to_arrays()
    costs, moments, weights = model.predictor.costs, model.moments, model.predictor.class_weights
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION if costs.formulas or weights is not None else 1,
        "written_by": __version__,
        "model": kind,
        "labels": model.labels,
        **({"hints": model.hints} if model.hints else {}),
        **({"formulas": costs.formula_entries()} if costs.formulas else {}),
        "classes": costs.classes,
        "commonest": model.commonest,
        "layout": replace(model.schema, table="absent").to_json(),
        "pool_rows": moments.count,
    }
    arrays |= {"costs": costs.matrix} | {f"pool_{n}": getattr(moments, n) for n in STATISTICS}
    if model.predictor.unseen is not None:
        arrays["unseen"] = model.predictor.unseen
    if weights is not None:
        arrays["class_weights"] = weights
    if sum(array.nbytes for array in arrays.values()) > _MOST_BYTES / 2:
        raise InputError("This model passes the limit of 2 GiB. Use the model kernel-logistic.")
    with ZipFile(data := io.BytesIO(), "w") as archive:
        # A ZipInfo has a fixed date, so that the same model gives the same bytes.
        archive.writestr(ZipInfo(_HEADER), json.dumps(header), ZIP_DEFLATED)
        for name, array in arrays.items():
            np.save(member := io.BytesIO(), array, allow_pickle=False)
            archive.writestr(ZipInfo(f"{name}.npy"), member.getvalue(), ZIP_DEFLATED)
    with model_output(path, force).open() as file:
        write_all(file, data.getvalue())


def read_model(path: PathLike) -> TablePredictor:
    if (file := find_file(path)) is None:
        raise InputError(f"There is no model file at {path}. Make one with `dask-al fit`.")
    if not _is_model(file):
        raise InputError(f"{file} is not a model that `dask-al fit` saved, nor a pool.")
    try:
        with file.open() as stream, ZipFile(stream) as archive:
            if sum(info.file_size for info in archive.infolist()) > _MOST_BYTES:
                raise ValueError("it is too large")
            header = json.loads(archive.read(_HEADER))
            _require_known_format(file, header)
            arrays = {}
            for name in set(archive.namelist()) - {_HEADER}:
                member = io.BytesIO(archive.read(name))
                arrays[name.removesuffix(".npy")] = np.load(member, allow_pickle=False)
        model = _assembled(header, arrays)
    except (BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        raise StorageError(f"{file} is damaged ({error}). Restore it from a copy.") from None
    model.warn_if_unlabelled()
    return model


def _kinds() -> dict[str, type[SavableModel]]:
    """The classes that a file may name. A package's are left out, so loading imports none."""
    kinds = {name: MODELS[name] for name in MODELS.built_in}
    savable = {name: kind for name, kind in kinds.items() if issubclass(kind, SavableModel)}
    return savable | {"class-frequencies": ClassFrequencies}


def _is_model(file: File) -> bool:
    """A zip file has the name of its first member at the 30th byte."""
    head = file.read(0, 30 + len(_HEADER))
    return head.startswith(b"PK") and head[30:] == _HEADER.encode()


def _require_known_format(file: File, header: dict[str, Any]) -> None:
    if header["format"] != FORMAT:
        raise ValueError("it has another format")
    if header["format_version"] > FORMAT_VERSION:
        raise StorageError(
            f"{file} has format version {header['format_version']}, and this dask-al reads up to "
            f"version {FORMAT_VERSION}. Upgrade dask-al."
        )


def _assembled(header: dict[str, Any], arrays: dict[str, Any]) -> TablePredictor:
    schema = Schema.from_json(header["layout"])
    width, classes = len(schema.features), tuple(header["classes"])
    costs = Costs(classes, arrays["costs"].reshape(len(classes), len(classes)))
    costs = costs.with_formula_entries(header.get("formulas", []))
    moments = Moments(
        header["pool_rows"], *(arrays[f"pool_{n}"].reshape(width) for n in STATISTICS)
    )
    # A model of one class was fitted with a placeholder for a second, and is never called.
    stored = StoredArrays(arrays, width, max(len(classes), 2))
    estimator = _kinds()[header["model"]]()
    estimator.restore(stored)
    unseen = arrays["unseen"].reshape(stored.classes) if "unseen" in arrays else None
    weights = stored.array("class_weights", stored.classes) if "class_weights" in arrays else None
    predictor = Predictor(FittedModel.loaded(estimator, costs.matrix), costs, unseen, None, weights)
    facts = header["model"], header["labels"], header.get("hints", [])
    return TablePredictor(predictor, schema, moments, *facts, None, header.get("commonest"))
