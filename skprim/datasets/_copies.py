"""Finding copies of a recording by its values, whatever its name, format or labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skprim._utils.arrays import observed_mean

# The share of a typical channel's variance in which copies may differ. Repeated movements can be
# very alike, so trajectories may differ by little more than rounding. Audio is compared by
# where it rises and falls, which lossy coding keeps and no second take repeats.
_TOLERANCE = {"trajectories": 2e-4, "cepstra": 0.5, "mel": 0.5}
_FULL_LENGTH = 40  # frames; shorter recordings agree by chance more easily, and get less tolerance
_SHORTEST = 10  # frames; below it, only the values themselves tell
_SLACK = 3  # frames by which resampling and coding change the length
_COMPARED = 2000  # frames
_SKETCH = 512
_LEAST_COSINE, _N_CANDIDATES = 0.35, 3
_BLOCK = 512


def find_originals(sequences: Sequence[np.ndarray], kind: str) -> np.ndarray:
    """Return for each sequence the position of the first one that is the same recording."""
    lengths = np.array([len(x) for x in sequences])
    signs = np.random.default_rng(0).choice([-1.0, 1.0], _COMPARED * sequences[0].shape[1])
    sketches = np.array([_sketch(_detail(x, kind), signs) for x in sequences])
    originals = np.arange(len(sequences))
    for start in range(0, len(sequences), _BLOCK):
        cosines = sketches[start : start + _BLOCK] @ sketches[: start + _BLOCK].T
        for i, row in enumerate(cosines, start):
            near = np.flatnonzero(
                (row[:i] > _LEAST_COSINE) & (abs(lengths[:i] - lengths[i]) <= _SLACK)
            )
            for j in near[np.argsort(-row[near], kind="stable")[:_N_CANDIDATES]]:
                if _same(sequences[i], sequences[j], kind):
                    originals[i] = originals[j]
                    break
    return originals


def _detail(x: np.ndarray, kind: str, n_frames: int = _COMPARED) -> np.ndarray:
    x = x[:n_frames].astype(np.float64)
    x = x - observed_mean(x) if kind == "trajectories" else np.sign(np.diff(x, axis=0))
    return np.nan_to_num(x)


def _sketch(detail: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Return a short unit vector. Those of like recordings point the same way."""
    norms = np.linalg.norm(detail, axis=0)
    values = (detail / np.where(norms > 0, norms, 1)).ravel() * signs[: detail.size]
    sketch = np.bincount(np.arange(len(values)) % _SKETCH, values, _SKETCH).astype(np.float64)
    sketch += not sketch.any()  # constant recordings are candidates for each other
    return (sketch / np.linalg.norm(sketch)).astype(np.float32)


def _same(a: np.ndarray, b: np.ndarray, kind: str) -> bool:
    if np.array_equal(a, b, equal_nan=True):
        return True
    n_frames = min(len(a), len(b))
    if n_frames < _SHORTEST:
        return a.shape == b.shape and np.allclose(a, b, rtol=1e-3, equal_nan=True)
    a, b = _detail(a, kind, n_frames), _detail(b, kind, n_frames)
    errors, sizes = ((a - b) ** 2).sum(axis=0), (a**2 + b**2).sum(axis=0)
    tolerance = _TOLERANCE[kind] * min(n_frames / _FULL_LENGTH, 1)
    return bool(sizes.any() and np.median(errors[sizes > 0] / sizes[sizes > 0]) < tolerance)


def apart_from(
    names: list[str], sequences: list[np.ndarray], tests: list[np.ndarray], kind: str
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the positions of the recordings that are no test recording, and a note on the rest."""
    is_test = find_originals([*tests, *sequences], kind)[len(tests) :] < len(tests)
    if is_test.all():
        raise ValueError(
            "Every training recording is also a test recording, so nothing is left to train on. "
            "Test on other recordings."
        )
    left_out = [name for name, flag in zip(names, is_test, strict=True) if flag]
    note = (
        f"left out of training, being also test recordings ({len(left_out)}): {some_of(left_out)}"
    )
    return np.flatnonzero(~is_test), (note,) if left_out else ()


def copies_note(names: list[str], originals: np.ndarray) -> tuple[str, ...]:
    pairs = [f"{names[i]} = {names[first]}" for i, first in enumerate(originals) if first != i]
    return (f"duplicates, which are never split between folds: {some_of(pairs)}",) if pairs else ()


def some_of(names: Sequence[object], limit: int = 5) -> str:
    """List the first names, and count the rest."""
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + rest
