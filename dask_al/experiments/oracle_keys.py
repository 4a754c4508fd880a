"""The keys of a job that say how its oracle errs, and who rechecks it."""

from collections.abc import Mapping
from dataclasses import replace

from dask_al.core.classes import as_text
from dask_al.core.dataset import Dataset
from dask_al.core.errors import InputError
from dask_al.core.section import Section, within
from dask_al.core.settings import number
from dask_al.experiments.protocol import Protocol


class OracleKeys:
    def __init__(self, keys: Section) -> None:
        noise = keys.values.get("label_noise", 0)
        rates = noise if isinstance(noise, Mapping) else {None: noise}  # None is every class
        self._rates = {name: number("label_noise", rate, 0, 1) for name, rate in rates.items()}
        errs = any(self._rates.values())
        self._is_systematic = keys.flag("systematic_noise")
        self._is_machine = keys.flag("machine") if "machine" in keys else errs
        self._recheck = number("recheck", keys.values.get("recheck", 0), 0, 1)
        self._price = number("recheck_price", keys.values.get("recheck_price", 1), 0, 1e9)
        if self._is_systematic and not errs:
            raise InputError("'systematic_noise' needs a 'label_noise', which gives the rate.")
        if "recheck_price" in keys and not self._recheck:
            raise InputError("'recheck_price' needs a share of labels to 'recheck'.")

    def added_to(self, protocol: Protocol, data: Dataset, is_pool: bool) -> Protocol:
        if self._is_systematic and is_pool:
            raise InputError("'systematic_noise' does not go with 'pool'.")
        return replace(
            protocol,
            label_noise=self._noise(data),
            systematic_noise=self._is_systematic,
            machine=self._is_machine,
            recheck=self._recheck,
        )

    def spent(self, protocol: Protocol) -> dict[str, list[float]]:
        """A data set's entry for what the checkpoints have cost, where rechecks add to that."""
        spent = [count + self._price * protocol.rechecks(count) for count in protocol.checkpoints]
        return {"spent": spent} if self._recheck else {}

    def _noise(self, data: Dataset) -> float | tuple[float, ...]:
        if None in self._rates:
            return self._rates[None]
        with within("label_noise"):
            rates = {data.class_named(as_text(name)): rate for name, rate in self._rates.items()}
        return tuple(rates.get(name, 0.0) for name in data.classes)
