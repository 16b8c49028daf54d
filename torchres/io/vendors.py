"""Acquisition software's own formats, such as ABF, through Neo."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from torchres.errors import InputError, listed
from torchres.io.files import optional, reading_as
from torchres.io.limits import require_within_limit
from torchres.signals import Series

logger = logging.getLogger(__name__)


def read_vendor_file(path: Path) -> Series | None:
    """The file's first stream of analogue channels; None if Neo does not know its extension.

    Sweeps follow one another, each after a gap, so that no delay line joins two of them.
    """
    # Neo's raw readers only parse bytes; its others include one that unpickles.
    rawio = optional("neo.rawio", "neo", f"{path.suffix} files, unless they are text named .txt,")
    suffix = path.suffix[1:].lower()
    # RawBinarySignalRawIO takes any bytes for samples, at a rate and a width that it makes up.
    kinds = [
        kind
        for kind in rawio.rawiolist
        if suffix in map(str.lower, kind.extensions) and kind is not rawio.RawBinarySignalRawIO
    ]
    if not kinds:
        return None
    with reading_as(path, f"a {path.suffix} recording"):
        reader = _opened(path, kinds)
        if others := reader.header["signal_streams"]["name"][1:].tolist():
            logger.info(f"{path}: read its first stream, and left out {listed(others)}.")
        sweeps = [
            (b, s) for b in range(reader.block_count()) for s in range(reader.segment_count(b))
        ]
        channels = reader.header["signal_channels"]
        channels = channels[channels["stream_id"] == reader.header["signal_streams"]["id"][0]]
        sizes = [reader.get_signal_size(*sweep, stream_index=0) for sweep in sweeps]
        require_within_limit(path, sum(sizes) * len(channels), "values")
        step = 1 / reader.get_signal_sampling_rate(stream_index=0)
        times: list[np.ndarray] = []
        for sweep, size in zip(sweeps, sizes, strict=True):
            start = reader.get_signal_t_start(*sweep, stream_index=0)
            start = max(start, times[-1][-1] + 2 * step) if times else start
            times.append(start + np.arange(size) * step)
        values = np.concatenate([_sweep(reader, sweep) for sweep in sweeps])
        names = channels["name"] if len(set(channels["name"])) == len(channels) else channels["id"]
        return Series(
            values, names.tolist(), step, channels["units"].tolist(), np.concatenate(times)
        )


def _opened(path: Path, kinds: list[Any]) -> Any:
    """The first reader that accepts the file, and reads no neighbour's samples in its place."""
    failures = []
    for kind in kinds:
        settings = dict[str, Any]()
        if kind.__name__ == "NeuralynxRawIO":
            settings = {"include_filenames": [path.name]}
        elif kind.__name__ == "BlackrockRawIO":
            if not path.suffix[-1].isdecimal():
                raise InputError(f"{path} holds no sampled signal. Name one of .ns1 to .ns6.")
            settings = {"nsx_to_load": int(path.suffix[-1]), "load_nev": False}
        try:
            reader = kind(str(path.parent if kind.rawmode == "one-dir" else path), **settings)
            reader.parse_header()
            return reader
        except Exception as error:
            failures.append(error)
    raise min(failures, key=lambda error: isinstance(error, ImportError))


def _sweep(reader: Any, sweep: tuple[int, int]) -> np.ndarray:
    raw = reader.get_analogsignal_chunk(*sweep, stream_index=0)
    return reader.rescale_signal_raw_to_float(raw, dtype="float64", stream_index=0)
