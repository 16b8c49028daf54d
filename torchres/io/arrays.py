"""The named arrays in a .npy, .npz or .mat file."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from torchres.io.files import optional, reading_as
from torchres.io.headers import step_from
from torchres.io.limits import require_within_limit

ARRAY_SUFFIXES = (".npy", ".npz", ".mat")


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """A .npy file's one array has an empty name. Pickled objects are refused, as they run code."""
    suffix = path.suffix.lower()
    with reading_as(path, f"a {suffix} file of plain arrays"):
        if suffix == ".mat":
            return dict(numeric_leaves(_matlab_variables(path)))
        if suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                require_within_limit(
                    path, sum(item.file_size for item in archive.filelist) // 8, "values"
                )
            with np.load(path) as arrays:
                return {name: _squeezed(arrays[name]) for name in arrays}
        require_within_limit(path, np.load(path, mmap_mode="r").size, "values")
        array = np.load(path)
        return (
            {name: array[name] for name in array.dtype.names} if array.dtype.names else {"": array}
        )


def stated_step(arrays: Mapping[str, np.ndarray]) -> float | None:
    """The sampling step that a lone number such as `fs` or `dt` gives."""
    lone = {name: own for name, own in arrays.items() if own.size == 1 and own.dtype.kind in "iuf"}
    return next(filter(None, (step_from(name, own.item()) for name, own in lone.items())), None)


def _squeezed(array: np.ndarray) -> np.ndarray:
    """A list of one stays a list."""
    return np.atleast_1d(array.squeeze()) if array.ndim else array


def _matlab_variables(path: Path) -> Mapping[str, Any]:
    from scipy.io import matlab

    if matlab.matfile_version(str(path))[0] < 2:
        require_within_limit(
            path, sum(int(np.prod(shape)) for _, shape, _ in matlab.whosmat(path)), "values"
        )
        return matlab.loadmat(path, simplify_cells=True)
    h5py = optional("h5py", "hdf5", "MATLAB 7.3 files")
    with h5py.File(path, "r") as file:
        return {name: _matlab_value(path, file[name]) for name in file if not name.startswith("#")}


def _matlab_value(path: Path, item: Any) -> Any:
    """A variable of a version 7.3 file, as SciPy gives those of earlier ones. Text is None."""
    if "MATLAB_sparse" in item.attrs or "MATLAB_object_decode" in item.attrs:
        return None
    if hasattr(item, "keys"):
        fields = {name: _matlab_value(path, item[name]) for name in item}
        # An array of structures keeps a list for each field, which unlike a cell has no class.
        if fields and all(
            type(fields[k]) is list and "MATLAB_class" not in item[k].attrs for k in item
        ):
            return [
                dict(zip(fields, own, strict=True)) for own in zip(*fields.values(), strict=True)
            ]
        return fields
    if item.attrs.get("MATLAB_class") in ("char", b"char"):
        return None
    if item.attrs.get("MATLAB_empty"):
        return np.empty(0)
    require_within_limit(path, item.size, "values")

    def resolved(cells: Any) -> Any:
        is_nested = isinstance(cells, list)
        return [*map(resolved, cells)] if is_nested else _matlab_value(path, item.file[cells])

    # HDF5 holds MATLAB's column-major arrays with their axes reversed.
    array = np.asarray(item[()]).T.squeeze()
    return resolved(array.tolist()) if array.dtype == object else array


def numeric_leaves(
    variables: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, np.ndarray]]:
    """Numeric variables, those in structures and cell arrays among them."""
    for name, value in variables.items():
        if hasattr(
            value, "_fieldnames"
        ):  # SciPy leaves the structures in nested cells as they are.
            value = {field: getattr(value, field) for field in value._fieldnames}
        if isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
            value = {str(k): item for k, item in enumerate(value, start=1)}
        if name.startswith("__"):
            continue
        if isinstance(value, Mapping):
            yield from numeric_leaves(value, f"{prefix}{name}.")
        elif np.asarray(value).dtype.kind in "biufc":
            yield prefix + name, np.asarray(value)
