"""Position files of the Carstens AG500 and AG501 articulographs."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from skprim.io._signals.signal import Signal, check_rate

_FIELDS = ("x", "y", "z", "phi", "theta", "rms", "extra")
_AG500_SENSORS, _AG500_RATE = 12, 200.0


def read_pos(path: Path) -> Signal:
    """Read seven channels for each sensor, named ``ch1_x`` to ``ch1_extra`` and so on."""
    raw = path.read_bytes()
    size, n_sensors, rate = 0, _AG500_SENSORS, _AG500_RATE
    if raw.startswith(b"AG50"):
        size = int(_field(raw, rb"\AAG50xDATA_V\d+\s+(\d{1,9})\s", "size"))
        n_sensors = int(_field(raw[:size], rb"NumberOfChannels=([1-9]\d?)\s", "NumberOfChannels"))
        rate = _field(raw[:size], rb"SamplingFrequencyHz=(\d+\.?\d*)\s", "SamplingFrequencyHz")
    frame_bytes = 4 * len(_FIELDS) * n_sensors
    if len(raw) < size or (len(raw) - size) % frame_bytes:
        raise ValueError(
            f"Its {len(raw):,} bytes are not a header of {size} and whole frames of {n_sensors} "
            "sensors. The file is truncated, or is not a Carstens .pos file; copy it again."
        )
    sensors = [f"ch{sensor + 1}" for sensor in range(n_sensors)]
    names = tuple(f"{sensor}_{field}" for sensor in sensors for field in _FIELDS)
    positions = tuple(f"{sensor}_{axis}" for sensor in sensors for axis in "xyz")
    data = np.frombuffer(raw, "<f4", offset=size).reshape(-1, len(names)).astype(np.float32)
    return Signal(data, check_rate(rate), names, positions=positions)


def _field(header: bytes, pattern: bytes, name: str) -> float:
    match = re.search(pattern, header)
    if match is None:
        raise ValueError(f"The AG501 header gives no valid {name}. Export the file again.")
    return float(match[1])
