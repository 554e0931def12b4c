"""From activations to a table of when each atom occurs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skprim._core.batch import check_batch
from skprim._core.typing import Frames
from skprim._utils.checks import between, count, list_of, real


def find_events(
    activations: Frames,
    n_lags: int,
    *,
    rate: float = 1.0,
    speeds: Sequence[float] | None = None,
    recordings: Sequence[str] | None = None,
    starts: Sequence[float] | None = None,
    threshold: float = 0.25,
) -> np.ndarray:
    """List each occurrence of each atom.

    An occurrence is a peak of an atom's activations, with all that lies within a quarter of the
    atom's length, at any speed: one that falls between frames or speeds is shared among them.

    Parameters
    ----------
    activations : array of shape (n_frames, n_columns), list of such arrays, or Segments
        As from `transform`.
    n_lags : int
        The length of the atoms in frames.
    rate : float, default=1
        Frames per second. The default gives times in frames.
    speeds : sequence of float, default=None
        The model's `speeds`, if it has any.
    recordings : sequence of str, default=None
        A name for each sequence. None numbers them from 0.
    starts : sequence of float, default=None
        The time of each sequence's first frame. None is 0.
    threshold : float, default=0.25
        The least amplitude, as a fraction of the atom's typical one: the mean over all its peaks,
        weighted by their energy.

    Returns
    -------
    structured ndarray of shape (n_events,)
        In order of recording and time, with the fields `recording`, `time` (of the atom's anchor,
        by default its middle), `atom` (from 0), `amplitude` (the sum of the activations) and
        `speed` (the one with most of that sum). ``pandas.DataFrame`` takes it as it is.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.decomposition import find_events
    >>> activations = np.zeros((100, 2))
    >>> activations[[20, 21], 1], activations[70, 0] = 1.0, 3.0
    >>> find_events(activations, n_lags=10, rate=100)[["time", "atom", "amplitude"]].tolist()
    [(0.205, 1, 2.0), (0.7, 0, 3.0)]
    """
    reach = max(count().check(n_lags, "n_lags") // 4, 1)
    between().check(rate, "rate"), real().check(threshold, "threshold")
    paces = np.array([1.0] if speeds is None else list_of(between()).check(speeds, "speeds"), float)
    batch = check_batch(None, activations, non_negative=True)
    sequences = batch.split(batch.frames)
    names = np.arange(len(sequences)) if recordings is None else np.asarray(recordings)
    origins = np.zeros(len(sequences)) if starts is None else np.asarray(starts, float)
    n_atoms, n_spare = divmod(batch.frames.shape[1], len(paces))
    if n_spare or not names.shape == origins.shape == (len(sequences),):
        raise ValueError(
            f"There are {len(sequences)} sequences of {batch.frames.shape[1]} columns. Pass a name "
            "and a start for each sequence, and a column for each atom and speed."
        )
    fields = [("recording", names.dtype), ("time", float), ("atom", int)]
    fields += [("amplitude", float), ("speed", float)]
    tables = []
    for name, origin, H in zip(names, origins, sequences, strict=True):
        parts = []
        for atom, columns in enumerate(np.split(H, n_atoms, axis=1)):
            frames, sums = _peaks(columns, reach)
            part = np.zeros(len(frames), fields)
            part["recording"], part["time"], part["atom"] = name, origin + frames / rate, atom
            part["amplitude"], part["speed"] = sums.sum(axis=1), paces[sums.argmax(axis=1)]
            parts.append(part)
        table = np.concatenate(parts)
        tables.append(table[table["time"].argsort(kind="stable")])
    events = np.concatenate(tables)
    atoms, sizes = events["atom"], events["amplitude"]
    energies = np.bincount(atoms, sizes**2)[atoms]
    return events[sizes * energies >= threshold * np.bincount(atoms, sizes**3)[atoms]]


def _peaks(columns: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre of each peak, and each column's sum within `reach` frames of it."""
    from scipy.signal import find_peaks  # slow to import

    margin, lags = 2 * reach + 1, np.arange(-reach, reach + 1)
    padded = np.pad(columns.astype(float), ((margin, margin), (0, 0)))
    total = padded.sum(axis=1)
    peaks = find_peaks(np.convolve(total, reach + 1 - abs(lags), "same"), distance=margin)[0]
    windows = peaks[:, None] + lags
    centres = (total[windows] * windows).sum(axis=1) / total[windows].sum(axis=1)
    return centres - margin, padded[windows].sum(axis=1)
