"""`dask_al.score` and `dask_al.select`, which read a user's array in place and store nothing."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from numpy.typing import ArrayLike

from dask_al.core.arrays import Floats, Ints
from dask_al.core.settings import Settings
from dask_al.engine import arrays

if TYPE_CHECKING:
    from pandas import DataFrame
    from scipy.sparse import sparray, spmatrix
    from xarray import DataArray

    from dask_al.engine.arrays import DaskArray

Features: TypeAlias = "ArrayLike | sparray | spmatrix | DataFrame | Sequence[str]"
Labels: TypeAlias = ArrayLike | Sequence[Hashable] | Mapping[int, Hashable] | None


def select(
    X: Features,
    y: Labels = None,
    n: int = 1,
    *,
    tau: float | None = None,
    positive: Hashable = None,
    costs: Mapping[Any, float | str] | None = None,
    **settings: object,
) -> Ints:
    """Choose the rows of an array to label next, without making a stored pool.

    Parameters
    ----------
    X : array of shape (rows, features), data frame, or sequence of str
        A NumPy, sparse, Dask, xarray or Zarr array, or a data frame of numbers without gaps, is
        read chunk by chunk. Any other data frame is encoded as `ingest` does, and texts as bags of
        words. Columns are scaled, except an array's with a named `strategy`, and numbers with a
        `bandwidth`. A scikit-learn `model` gets the rows as they are in `X`.
    y : array_like or mapping, optional
        The class of each row, with NaN, None or "" where it is unknown, or ``{row: class}``.
        The value -1 is an ordinary class.
    n : int, default 1
        How many rows to choose, up to 10,000.
    tau : float, optional
        With two classes: a false positive costs `tau`, and a false negative costs ``1 - tau``.
    positive : str or number, optional
        The positive class for `tau`. The default is 1 or True.
    costs : mapping, optional
        ``{(truth, predicted): cost}`` or ``{class: the cost of missing it}``, instead of `tau`.
        With neither, all errors cost the same. A cost may be a formula of X's columns, such as
        ``"0.75 * amount"``. Those of an array are called ``x0``, ``x1`` and so on.
    **settings
        Any of the settings, such as `seed`. `strategy` and `model` take a name or an object.

    Returns
    -------
    numpy.ndarray
        The row numbers, best first.

    Examples
    --------
    The most useful label lies halfway between the two known classes.

    >>> X = np.linspace(0, 1, 21).reshape(-1, 1)
    >>> dask_al.select(X, {0: 0, 20: 1}, tau=0.5).tolist()
    [10]
    """
    return arrays.select(X, y, n, tau, positive, costs, Settings.of(settings))


@overload
def score(X: "DaskArray", y: Labels = None, **options: Any) -> "DaskArray": ...
@overload
def score(X: "DataArray", y: Labels = None, **options: Any) -> "DataArray": ...
@overload
def score(X: Features, y: Labels = None, **options: Any) -> Floats: ...
def score(
    X: Any,
    y: Labels = None,
    *,
    tau: float | None = None,
    positive: Hashable = None,
    costs: Mapping[Any, float | str] | None = None,
    **settings: object,
) -> Any:
    """Score every row of an array. A higher score means a more useful label.

    Parameters
    ----------
    X : array of shape (rows, features), data frame, or sequence of str
        A NumPy, sparse, Dask, xarray or Zarr array, or a data frame of numbers without gaps, is
        read chunk by chunk. Any other data frame is encoded as `ingest` does, and texts as bags of
        words. Columns are scaled, except an array's with a named `strategy`, and numbers with a
        `bandwidth`. A scikit-learn `model` gets the rows as they are in `X`.
    y : array_like or mapping, optional
        The class of each row, with NaN, None or "" where it is unknown, or ``{row: class}``.
        The value -1 is an ordinary class.
    tau : float, optional
        With two classes: a false positive costs `tau`, and a false negative costs ``1 - tau``.
    positive : str or number, optional
        The positive class for `tau`. The default is 1 or True.
    costs : mapping, optional
        ``{(truth, predicted): cost}`` or ``{class: the cost of missing it}``, instead of `tau`.
        With neither, all errors cost the same. A cost may be a formula of X's columns, such as
        ``"0.75 * amount"``. Those of an array are called ``x0``, ``x1`` and so on.
    **settings
        Any of the settings, such as `seed`. `strategy` and `model` take a name or an object.

    Returns
    -------
    numpy.ndarray, dask.array.Array or xarray.DataArray
        One score for each row, which is NaN if the row is labelled. The result is a lazy Dask
        array if `X` is one, a DataArray along the first dimension if `X` is one, and otherwise a
        NumPy array.

    Examples
    --------
    >>> X = np.linspace(0, 1, 21).reshape(-1, 1)
    >>> scores = dask_al.score(X, {0: 0, 20: 1}, tau=0.5)
    >>> int(np.nanargmax(scores)), float(scores[0])
    (10, nan)
    """
    return arrays.score(X, y, tau, positive, costs, Settings.of(settings))
