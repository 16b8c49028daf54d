"""`read_spikes`: spike times from whatever holds them."""

import logging
import os
import re
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from torchres.errors import InputError, listed
from torchres.io.arrays import ARRAY_SUFFIXES, read_arrays
from torchres.io.files import existing
from torchres.io.forks import uses_polars
from torchres.io.frames import as_frame
from torchres.io.labels import read_epochs
from torchres.io.limits import require_within_limit
from torchres.io.options import Options
from torchres.io.sorters import read_nwb, read_phy
from torchres.io.spike_arrays import spikes_in_arrays, spikes_in_mapping, spikes_in_trains
from torchres.io.spike_checks import IN_MEMORY, Reading, require_neural_rates
from torchres.io.spike_objects import spikes_in_object
from torchres.io.spike_tables import spikes_in_table
from torchres.io.tables import PARQUET_SUFFIXES, open_table, parquet_columns, parquet_table
from torchres.io.unit_tables import list_columns, spikes_in_unit_table
from torchres.signals import SpikeTrains
from torchres.signals.intervals import Intervals

logger = logging.getLogger(__name__)

_MANY_VIOLATIONS = 0.1


def read_spikes(source: Any, **options: Any) -> SpikeTrains:
    """Spike times in seconds, by unit, with when each was observed and what is known of it.

    `source` is a table (text, gzip, Excel, Parquet, an Axion spike list), an NWB file, a Kilosort
    or Phy folder, a .npy, .npz or .mat file; or a dict, a DataFrame, an array, Neo spike trains or a
    pynapple group. `span`, `epochs` and `select` keep a part of it. Other `options` settle what is
    ambiguous: `unit_column`, `time_unit`, and the rest of `torchres.io.options.Options`.
    """
    if isinstance(source, SpikeTrains):
        return _part(IN_MEMORY, source, Options.of(options)) if options else source
    settled, is_file = Options.of(options), isinstance(source, str | os.PathLike)
    name = str(source) if is_file else "The DataFrame" if hasattr(source, "columns") else IN_MEMORY
    spikes, is_stated = (
        _from_file(existing(source), settled) if is_file else _from_memory(source, settled)
    )
    require_within_limit(name, len(spikes), "units")
    if is_file and not len(spikes.times):
        raise InputError(
            f"{name} holds no spike times. Check that it is the right file and column."
        )
    if not settled.time_unit:
        require_neural_rates(name, spikes, is_stated)
    spikes = _part(name, _without_noise(name, spikes, settled.select), settled)
    if is_file:
        _describe(
            name, spikes, is_assumed=not (is_stated or settled.time_unit or settled.sample_rate)
        )
    return spikes


@uses_polars
def _from_file(path: Path, options: Options) -> Reading:
    suffix = path.suffix.lower()
    if path.is_dir() or (
        path.name in ("params.py", "spike_times.npy")
        and path.with_name("spike_clusters.npy").exists()
    ):
        return Reading(read_phy(path if path.is_dir() else path.parent, options), True)
    if suffix == ".nwb":
        return Reading(read_nwb(path, options), True)
    if suffix in ARRAY_SUFFIXES:
        return spikes_in_arrays(str(path), read_arrays(path), options)
    if suffix not in PARQUET_SUFFIXES:
        return spikes_in_table(open_table(path, options), options)
    columns = parquet_columns(path)
    is_nested = any(column.dtype.is_nested() for column in columns)
    if is_nested and list_columns(frame := as_frame(columns), options):
        return spikes_in_unit_table(str(path), frame, options)
    return spikes_in_table(parquet_table(str(path), columns), options)


def _from_memory(source: Any, options: Options) -> Reading:
    if (spikes := spikes_in_object(source)) is not None:
        return Reading(spikes, True)
    if isinstance(source, Mapping):
        return spikes_in_mapping(source, options)
    if isinstance(source, list | tuple) and source and np.ndim(source[0]):
        return spikes_in_trains(IN_MEMORY, dict(enumerate(source)), options)
    if (frame := as_frame(source)) is not None and list_columns(frame, options):
        return spikes_in_unit_table("The DataFrame", frame, options)
    if frame is not None and len(source.shape) == 2:
        return _from_frame(frame, options)
    return spikes_in_arrays(IN_MEMORY, {"": np.asarray(source)}, options)


@uses_polars
def _from_frame(frame: pd.DataFrame, options: Options) -> Reading:
    return spikes_in_table(open_table(frame, options), options)


def _without_noise(source: str, spikes: SpikeTrains, selection: Any) -> SpikeTrains:
    """A selection that speaks of a column decides by itself which of its values to keep."""
    if (facts := spikes.facts) is None:
        return spikes
    is_noise = np.zeros(len(spikes), bool)
    for name, values in facts.items():
        if re.fullmatch(r"(?i)(\w+_)?(quality|group)", str(name)):
            is_noise |= values.astype(str).str.strip().str.lower().eq("noise").to_numpy()
    if not is_noise.any() or "=noise" in str(selection).lower():
        return spikes
    if is_noise.all():
        raise InputError(
            f"{source}: every unit is marked as noise. select=quality=noise keeps them."
        )
    logger.info(f"{source}: left out {is_noise.sum():,} units that are marked as noise.")
    return spikes.select(~is_noise)


def _part(source: str, spikes: SpikeTrains, options: Options) -> SpikeTrains:
    spikes = spikes if options.select is None else spikes.select(options.select)
    whole = spikes
    if (span := options.span) is not None:
        spikes = spikes.during(Intervals.of((0, span) if isinstance(span, Real) else span, "span="))
    if options.epochs is not None:
        epochs = read_epochs(options.epochs)
        if isinstance(epochs, Mapping):
            named = [unit for unit in spikes if unit in epochs]
            if not named:
                raise InputError(
                    f"The epochs name {listed(epochs)}, but {source} has {listed(spikes)}."
                )
            if others := [unit for unit in spikes if unit not in epochs]:
                logger.info(f"{source}: left out {listed(others)}, which have no epoch.")
            spikes, epochs = spikes.select(named), {unit: epochs[unit] for unit in named}
        spikes = spikes.during(epochs)
    if len(whole.times) and not len(spikes.times):
        raise InputError(
            f"{source} has spikes from {whole.times.min():.10g} to {whole.times.max():.10g} s, and "
            "none within span= and epochs=. Those are in seconds, unless a header says otherwise."
        )
    return spikes


def _describe(source: str, spikes: SpikeTrains, is_assumed: bool) -> None:
    info = spikes.info
    text = f"{source}: {len(spikes.times):,} spikes on {len(spikes):,} units"
    if spikes.duration > 0:
        text += f" over {spikes.duration:,.1f} s"
        text += f", of which up to {info.observed_s.max():,.1f} s were observed" * spikes.has_gaps
        text += f", at {info.rate_hz.min():.3g} to {info.rate_hz.max():.3g} Hz"
    text += ". Times were taken as seconds; time_unit= changes that" * is_assumed
    if not spikes.has_stated_end:
        text += ". The recording is taken to end at its last spike; span= sets its ends"
    logger.info(text + ".")
    if len(suspects := info.index[info.refractory_violations > _MANY_VIOLATIONS]):
        logger.warning(
            f"{source}: {listed(suspects)} have over {_MANY_VIOLATIONS:.0%} refractory violations. "
            "Their spikes are counted twice, or come from several neurons. To leave them out, add "
            f"'select=refractory_violations<{_MANY_VIOLATIONS}'."
        )
