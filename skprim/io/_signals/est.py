"""Edinburgh Speech Tools tracks, which hold MOCHA-TIMIT's articulography."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from skprim.io._signals.signal import Signal, check_frames
from skprim.io._signals.timing import timed_signal

MAGIC = b"EST_File"
MOCHA_CHANNELS = tuple(
    f"{coil}_{axis}" for coil in ("li", "ul", "ll", "tt", "tb", "td", "v") for axis in "xy"
)
_MOCHA_LAYOUT = tuple(
    f"{coil}_{axis}"
    for coils in (("ui", "li", "ul", "ll", "tt"), ("tb", "td", "v", "unused", "bn"))
    for axis in "xy"
    for coil in coils
)
_MAX_CHANNELS = 100_000


def read_est(path: Path) -> Signal:
    """Read a text or binary track, or MOCHAtools' text export, which has no header."""
    raw = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if not raw.lstrip().startswith(MAGIC):
        if len(raw.lstrip().partition(b"\n")[0].split()) != 22:
            raise ValueError(
                "It has neither an EST_File header nor the 22 columns of a MOCHAtools export. "
                "If it is a table, rename it to .csv or .tsv."
            )
        return _signal(_text_rows(raw, 22, first_line=1), _MOCHA_LAYOUT, has_flags=True)
    head, end, rest = raw.partition(b"EST_Header_End")
    if not end:
        raise ValueError("The header has no EST_Header_End. The file is truncated; copy it again.")
    body = rest.partition(b"\n")[2]
    entries = (line.split(None, 1) for line in head.decode(errors="replace").splitlines())
    header = {entry[0]: "".join(entry[1:]).strip() for entry in entries if entry}
    n_frames, n_channels = _count(header, "NumFrames"), _count(header, "NumChannels")
    check_frames(n_frames, n_channels)
    if n_channels > _MAX_CHANNELS:
        raise ValueError(f"The header claims {n_channels:,} channels. Correct NumChannels.")
    has_flags = "BreaksPresent" in header
    width = 1 + has_flags + n_channels
    if header.get("DataType") == "binary":
        rows = _binary_rows(body, n_frames, width, header.get("ByteOrder", "01"))
    elif header.get("DataType") == "ascii":
        n_notes = _count(header, "NumAuxChannels") if "NumAuxChannels" in header else 0
        rows = _text_rows(body, width, head.count(b"\n") + 2, n_notes)
    else:
        raise ValueError(f"DataType is {header.get('DataType')!r}. It must be ascii or binary.")
    if len(rows) != n_frames:
        raise ValueError(
            f"The header says {n_frames:,} frames, but there are {len(rows):,}. The file is "
            "truncated or was edited; copy it again, or correct NumFrames."
        )
    names = tuple(header.get(f"Channel_{i}") or str(i) for i in range(n_channels))
    return _signal(rows, names, has_flags)


def _count(header: dict[str, str], key: str) -> int:
    value = header.get(key, "")
    if not value.isdecimal() or len(value) > 18:
        raise ValueError(f"The header's {key} is {value!r}. It must be a whole number.")
    return int(value)


def _binary_rows(body: bytes, n_frames: int, width: int, byte_order: str) -> np.ndarray:
    if byte_order not in ("01", "10"):
        raise ValueError(f"ByteOrder is {byte_order!r}. It must be 01 (little-endian) or 10.")
    # MOCHA files may end with a spare byte; more than that means a wrong header.
    if len(body) - 4 * width * n_frames >= 4:
        raise ValueError(
            f"It holds more data than the header's {n_frames:,} frames of {width} values. "
            "Correct NumFrames and NumChannels, or copy it again in binary mode."
        )
    dtype = "<f4" if byte_order == "01" else ">f4"
    values = np.frombuffer(body, dtype, count=len(body) // (4 * width) * width)
    return values.reshape(-1, width).astype(np.float32)


def _text_rows(body: bytes, width: int, first_line: int, n_notes: int = 0) -> np.ndarray:
    """Auxiliary channels hold a word each, or nothing, and are left out."""
    rows = []
    for number, line in enumerate(body.splitlines(), first_line):
        cells = line.split()
        if not cells:
            continue
        if not width <= len(cells) <= width + n_notes:
            raise ValueError(
                f"Line {number} has {len(cells)} values, not {width}. The file is truncated or "
                "was edited; copy it again."
            )
        try:
            rows.append([float(cell) for cell in cells[:width]])
        except ValueError as error:
            raise ValueError(f"Line {number}: {error}. Write numbers such as -1.25.") from error
    return np.array(rows).reshape(-1, width)


def _signal(rows: np.ndarray, names: tuple[str, ...], has_flags: bool) -> Signal:
    data = rows[:, 1 + has_flags :].copy()
    if has_flags:
        data[rows[:, 1] == 0] = np.nan
    return timed_signal(data, names, rows[:, 0])
