"""What a column's name says: that it holds units or times, and in which unit of time."""

import re
import unicodedata

_SPELLINGS = {
    "ns": "ns nsec nanosecond nanoseconds",
    "us": "us μs usec μsec microsecond microseconds",
    "ms": "ms msec msecs millis millisecond milliseconds",
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "d": "d day days",
    "samples": "sample samples frame frames tick ticks index idx",
}
TIME_UNITS = {spelling: unit for unit, text in _SPELLINGS.items() for spelling in text.split()}

TIME_NAMES = {
    "t", "time", "times", "timestamp", "timestamps", "datetime", "date", "elapsed", "elapsedtime",
    "relativetime", "reltime", "timeelapsed", "zeit", "temps", "tiempo",
}  # fmt: skip
SPIKE_TIME_NAMES = TIME_NAMES - {"date"} | {
    "ts", "spike", "spiketime", "spiketimes", "spiketimestamp", "spiketimestamps", "tspike",
    "eventtime", "peaktime",
}  # fmt: skip
START_NAMES = {"start", "starttime", "tstart", "begin", "beg", "onset", "from", "burststart"}
END_NAMES = {"end", "endtime", "tend", "stop", "stoptime", "tstop", "offset", "to", "burstend"}

_STEP_NAMES = ("ts", "dt", "step", "timestep", "samplingtime", "samplinginterval")
_RATE_NAMES = ("fs", "sr", "srate", "samplerate", "samplingrate", "samplingfrequency")

_ENDING = r"s?(id|ids|name|label|no|nr|num|number|index)?"
SORTED_UNIT = re.compile(r"(spike)?(unit|cluster|neuron|cell|clu|train|sender)" + _ENDING)
SITE = re.compile(r"(electrode|channel|chan|ch|tetrode|shank|probe|well)" + _ENDING)
REPEAT = re.compile(r"(trial|sweep|session|recording|repeat|block)" + _ENDING)

# A bare number in brackets, as in V[1], is an index and no unit.
_BRACKETED = re.compile(r"[(\[](?!\d+[)\]])([^()\[\]]*)[)\]]\s*$")


def words(name: str) -> list[str]:
    """`spikeTime_ms` gives spike, time, ms. What stands in brackets at the end is left out."""
    plain = _BRACKETED.sub("", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", plain).lower())


def bracketed_unit(name: str) -> str:
    """`mV` for `V (mV)` or `V [mV]`; otherwise an empty string."""
    found = _BRACKETED.search(unicodedata.normalize("NFKC", name))
    return found[1].strip() if found else ""


def meaning(name: str) -> str:
    """The name without case, punctuation or unit of time: `Spike time (ms)` gives `spiketime`."""
    parts = words(name)
    if parts and parts[-1] in TIME_UNITS:
        if len(parts) == 1:
            # "seconds" alone names a time; "s", "h" or "index" alone may name anything.
            is_time = parts[0] == "ms" or "sec" in parts[0]
            return "time" if is_time else parts[0]
        parts = parts[:-2] if parts[-2] == "in" else parts[:-1]
    return "".join(parts)


def time_unit_in(name: str) -> str:
    """The unit that ends a name such as `time_ms`; otherwise an empty string."""
    return next((word for word in words(name)[-1:] if word in TIME_UNITS), "")


def as_time_unit(text: str) -> str | None:
    """`ms` for any spelling of milliseconds, and so on; None for what is no unit of time."""
    return TIME_UNITS.get(
        unicodedata.normalize("NFKC", text).lower().removeprefix("in ").strip(" .")
    )


def step_from(name: str, value: float) -> float | None:
    """The sampling step that a lone number such as `fs`, `rec.fs` or `dt` gives."""
    plain = "".join(words(name.rpartition(".")[2])).removesuffix("hz")
    if not value > 0 or plain not in (*_STEP_NAMES, *_RATE_NAMES):
        return None
    return float(value if plain in _STEP_NAMES else 1 / value)


def mentions_time(name: str) -> bool:
    return not {"time", "times", "timestamp", "timestamps"}.isdisjoint(words(name))


def heads_a_time_column(name: str) -> bool:
    return meaning(name) in TIME_NAMES | SPIKE_TIME_NAMES | START_NAMES


def may_name_units(name: str) -> bool:
    plain = meaning(name)
    return plain in ("id", "name", "label") or any(
        p.fullmatch(plain) for p in (SORTED_UNIT, SITE, REPEAT)
    )
