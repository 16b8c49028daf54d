"""Sorted spikes in NWB files and in Kilosort or Phy folders."""

import re
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from torchres.errors import InputError, listed
from torchres.io.clock import in_seconds
from torchres.io.files import optional, reading_as
from torchres.io.limits import require_within_limit
from torchres.io.options import Options
from torchres.io.spike_checks import implausible_interval
from torchres.io.unit_tables import spikes_in_unit_table
from torchres.signals import SpikeTrains
from torchres.signals.intervals import Intervals


def read_nwb(path: Path, options: Options) -> SpikeTrains:
    """The units table, under its ids or under the column that `unit_column` names."""
    h5py = optional("h5py", "hdf5", "NWB files")
    with reading_as(path, "NWB"), h5py.File(path, "r") as file:
        frame = _nwb_columns(path, file[options.sheet or _units_table(path, file)])
        invalid = file.get("intervals/invalid_times")
        lost = invalid and Intervals(invalid["start_time"][:], invalid["stop_time"][:])
    # NWB's times are seconds. Only where they cannot be is the user's unit taken for theirs.
    own = Options(unit_column=options.unit_column, time_column="spike_times", time_unit="s")
    spikes = spikes_in_unit_table(str(path), frame, own).spikes
    if options.time_unit and implausible_interval(spikes, is_stated=True, is_table=True):
        return spikes_in_unit_table(
            str(path), frame, replace(options, time_column="spike_times")
        ).spikes
    return spikes.during(Intervals([spikes.start], [spikes.end]) - lost) if lost else spikes


def _units_table(path: Path, file: Any) -> str:
    if "units/spike_times" in file:
        return "units"
    names: list[str] = []
    file.visit(names.append)
    tables = [name.rpartition("/")[0] for name in names if name.endswith("/spike_times_index")]
    if len(tables) > 1:
        raise InputError(f"{path} has the units tables {listed(tables)}. Add sheet=NAME.")
    if not tables:
        raise InputError(f"{path} has no units table with spike times.")
    return tables[0]


def _nwb_columns(path: Path, units: Any) -> pd.DataFrame:
    """Those with one number or text for each unit, and the lists of spikes and of intervals."""
    require_within_limit(path, len(units["spike_times"]), "spikes")
    columns: dict[str, Any] = {"id": None}
    for name, own in units.items():
        if name in ("spike_times", "obs_intervals"):
            ends = units[f"{name}_index"][:].astype(np.int64)
            if (
                len(ends) != len(units["id"])
                or ends[-1:].sum() != len(own)
                or (np.diff(ends) < 0).any()
            ):
                raise InputError(f"{path}: the index of the units table does not match its {name}.")
            columns[name] = pd.Series(np.split(own[:], ends)[:-1], dtype=object)
        elif getattr(own, "shape", ()) == units["id"].shape and f"{name}_index" not in units:
            values = [cell.decode() if isinstance(cell, bytes) else cell for cell in own[:]]
            if not name.endswith("_index") or name.removesuffix("_index") not in units:
                columns[name] = values
    return pd.DataFrame(columns)


def read_phy(folder: Path, options: Options) -> SpikeTrains:
    """Every cluster. Its `quality` is the curator's mark or, where there is none, Kilosort's."""
    clusters_file = next(
        (
            folder / f"spike_{name}.npy"
            for name in ("clusters", "templates")
            if (folder / f"spike_{name}.npy").exists()
        ),
        None,
    )
    if clusters_file is None or not (folder / "spike_times.npy").exists():
        raise InputError(
            f"{folder} is no Kilosort or Phy folder: that has spike_times.npy, with spike_clusters.npy "
            "or spike_templates.npy."
        )
    with reading_as(folder, "a Phy folder"):
        samples = np.load(folder / "spike_times.npy", mmap_mode="r").reshape(-1)
        require_within_limit(folder, len(samples), "spikes")
        clusters = np.load(clusters_file).reshape(-1)
        params, info = _params(folder), _cluster_info(folder)
        rate = options.sample_rate or float(params.get("sample_rate", 0)) or None
    if len(clusters) != len(samples):
        raise InputError(
            f"{folder} has {len(samples):,} spike times but {len(clusters):,} cluster numbers."
        )
    codes, units = pd.factorize(clusters, sort=True)
    times = in_seconds(
        str(folder), samples.astype(np.float64), "samples", Options(sample_rate=rate)
    )
    end = _recorded_samples(folder, params) / (rate or 1)
    return SpikeTrains.from_events(
        units.tolist(),
        codes,
        times,
        start=times.min(initial=0),
        end=end if end >= times.max(initial=1e-9) else None,
        info=info.reindex(units).fillna({"quality": "unsorted"}),
    )


def _cluster_info(folder: Path) -> pd.DataFrame:
    """Phy's table of everything, under the tables of one column each, which it saves more often."""
    info = pd.DataFrame()
    files = sorted(
        folder.glob("cluster_*.[ct]sv"), key=lambda file: (file.stem != "cluster_info", file.suffix)
    )
    for file in files:
        if text := file.read_text("utf-8-sig").strip():
            separator = next((mark for mark in "\t,;" if mark in text), r"\s+")
            table = pd.read_csv(StringIO(text), sep=separator, index_col=0).dropna(how="all")
            table = table.rename(
                columns=lambda name: "group" if name.strip().lower() == "group" else name
            )
            info = table[~table.index.duplicated(keep="last")].combine_first(info)
    marks = info.filter(["group", "KSLabel"]).astype(object)
    if len(marks.columns):
        quality = [
            next((m for m in row if isinstance(m, str) and m != "unsorted"), "unsorted")
            for row in marks.to_numpy()
        ]
        info = info.assign(quality=quality)
    return info


def _params(folder: Path) -> dict[str, str]:
    """`params.py` is a stranger's code, so it is searched and never run."""
    params = folder / "params.py"
    text = params.read_text("latin-1") if params.exists() else ""
    numbers = re.findall(r"(?m)^(\w+)\s*=\s*([\d._eE+]+)\s*(?:#.*)?$", text)
    return dict(numbers + re.findall(r"""(?m)^(\w+)\s*=\s*\[?r?['"]([^'"]*)['"]\]?\s*$""", text))


def _recorded_samples(folder: Path, params: dict[str, str]) -> int:
    """From the size of the raw recording; 0 if that is not at hand."""
    try:
        size = (folder / params["dat_path"]).stat().st_size - int(params.get("offset", 0))
        return size // (int(params["n_channels_dat"]) * np.dtype(params["dtype"]).itemsize)
    except (KeyError, OSError, TypeError, ValueError, ZeroDivisionError):
        return 0
