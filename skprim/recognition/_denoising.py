"""Masks that keep the speech of a recording, given no endpoints and learned without labels."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.interpolate import make_interp_spline
from scipy.special import expit

from skprim.decomposition import ExemplarDictionary
from skprim.features._cepstra import local_log_spectra, without_gaps
from skprim.recognition._listening import local_outputs
from skprim.recognition._network.network import FrameNetwork
from skprim.recognition._network.trainer import NetworkTrainer
from skprim.recognition._noise import NoiseMixer, recolour
from skprim.recognition._separator import SpeechSeparator
from skprim.recognition._speech_atoms import SpeechAtoms

# Lengths are in frames of 30 ms. The settings were chosen on held-out GRID sentences and noise.
_N_ATOMS, _N_LAGS = 800, 4
_CONTEXT = 167
_PIECE = 100  # the most frames of speech that are factorised, or trained on, together
_MARGIN = 40  # the most frames without speech on each side of a training piece
_AUDIBLE = 0.06  # of a clean recording's peak level
_LAYERS = ((192, (-1, 0, 1)), (192, (-2, 0, 2)), (192, (-6, 0, 6)))
_TRAINING_FRAMES, _BATCH = 2_000_000, 400
_PRESENCE_WEIGHT, _MOST_WEIGHT = 10, 100  # in the loss, where the mean entry of a mask weighs 1
_SMOOTHING, _SURE, _LIKELY, _HANGOVER = 7, 0.9, 0.5, 4
_DOUBT = 6  # a chance to this power is near zero unless the network is sure
_NETWORK_WEIGHT = 0.25  # in the mask
_NOISE_SHARE = 0.25  # of the training examples, which are noise alone
_VOICES = (0.7, 1.8)  # the range of pitch, relative to the training speech's
_BLOCK = 4096


def _runs(flags: np.ndarray) -> list[slice]:
    return [rows for (rows,) in ndimage.find_objects(ndimage.label(flags)[0])]


def _pieces(flags: np.ndarray) -> Iterator[slice]:
    for run in _runs(flags):
        n_pieces = -(-(run.stop - run.start) // _PIECE)
        edges = np.linspace(run.start, run.stop, n_pieces + 1).astype(int).tolist()
        yield from map(slice, edges, edges[1:])


@dataclass(frozen=True, eq=False)
class SpeechMasker:
    """A network finds the speech and estimates the noise under it; a factorisation gives the mask.

    Attributes
    ----------
    atoms : SpeechAtoms
        Windows of the clean speech.
    network : FrameNetwork
        Gives the logits of each band's share of speech and, last, of the presence of speech, from
        the mixture with its bands over `band_levels`.
    """

    atoms: SpeechAtoms
    network: FrameNetwork
    band_levels: np.ndarray

    def guess(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the network's own mask, and which frames hold speech."""
        chances = np.empty((len(frames), frames.shape[1] + 1), np.float32)
        for start in range(0, len(frames), _BLOCK):
            rows = start, min(start + _BLOCK, len(frames))
            chances[slice(*rows)] = expit(
                local_outputs(self.network, frames, self.band_levels, *rows)
            )
        presence = ndimage.uniform_filter1d(chances[:, -1], _SMOOTHING)
        # Where the network is nowhere sure, keeping its best guess is safer than deleting all.
        sure = np.clip(0.95 * presence.max(), _LIKELY, _SURE)
        is_speech = ndimage.binary_propagation(presence > sure, mask=presence > _LIKELY)
        is_speech = ndimage.binary_dilation(is_speech, iterations=_HANGOVER)
        chances[:, :-1] *= np.where(is_speech, 1, presence**_DOUBT)[:, None]
        return chances[:, :-1], is_speech

    def refine(self, frames: np.ndarray, mask: np.ndarray, is_speech: np.ndarray) -> np.ndarray:
        """Improve the mask of `guess` in place, by factorising the speech."""
        for rows in _pieces(is_speech):
            near = slice(max(rows.start - self.atoms.context, 0), rows.stop + self.atoms.context)
            around = [frames[near][run] for run in _runs(~is_speech[near])]
            # The less noise is heard alone, the more the network's estimate of it must serve.
            doubt = _DOUBT if sum(map(len, around)) > _CONTEXT / 2 else 2
            under = frames[rows] * (1 - mask[rows]) ** doubt
            share = self.atoms.factorize(frames[rows], [*around, under]).speech_mask()
            wiener = share**2 / (share**2 + (1 - share) ** 2)
            mask[rows] = wiener ** (1 - _NETWORK_WEIGHT) * mask[rows] ** _NETWORK_WEIGHT
        return mask


def fit_masker(
    recordings: Sequence[np.ndarray],
    clips: Sequence[np.ndarray],
    band_edges: np.ndarray,
    rng: np.random.Generator,
    report: Callable[[str], None],
) -> SpeechMasker:
    """Learn from spectrograms of clean speech, and of noise if there are any."""
    pieces = [piece for frames in recordings for piece in _speech_pieces(without_gaps(frames))]
    if not pieces:
        raise ValueError("The recordings are silent. Train on clean speech.")
    centres, band_widths = band_edges[1:-1], band_edges[2:] - band_edges[:-2]
    pieces += [(_other_voice(x, centres, rng), is_speech) for x, is_speech in pieces[::4]]
    speech = [frames[is_speech] for frames, is_speech in pieces]
    separator = SpeechSeparator(
        ExemplarDictionary(_N_ATOMS, _N_LAGS, random_state=int(rng.integers(2**31))),
        n_noise_lags=_N_LAGS,
        context=_CONTEXT,
        equalization=0.5,
        alpha=0.08,
        noise_alpha=0.064,
        tol=1e-2,
    ).fit(speech, [np.zeros(len(each), int) for each in speech])
    levels, n_bands = separator.band_levels_, len(band_widths)
    size = np.mean([len(frames) for frames, _ in pieces]) * _BATCH
    n_passes = math.ceil(_TRAINING_FRAMES / size)
    mixer = NoiseMixer(speech, clips, rng, n_passes * size)
    trainer = NetworkTrainer(n_bands, n_bands + 1, _LAYERS, rng)
    for i in range(n_passes):
        report(f"Training the network, pass {i + 1} of {n_passes}")
        batch = [pieces[j] for j in np.resize(rng.permutation(len(pieces)), _BATCH)]
        mixtures, *rest = zip(
            *(_example(x, at, mixer, band_widths) for x, at in batch), strict=True
        )
        targets, weights = map(np.concatenate, rest)
        trainer.descend(
            [local_log_spectra(each / levels) for each in mixtures],
            lambda outputs, rows: weights[rows] * (expit(outputs) - targets[rows]),  # noqa: B023
            (i / n_passes, (i + 1) / n_passes),
        )
    return SpeechMasker(separator._atoms(), trainer.network(), levels)


def _speech_pieces(frames: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield stretches of a clean recording between margins, and which frames are speech."""
    levels = np.pad(frames.sum(axis=1), _MARGIN)
    is_speech = levels > _AUDIBLE * (peak := ndimage.median_filter(levels, 3).max())
    is_speech = ndimage.binary_closing(is_speech, np.ones(11, bool)) & (peak > 0)
    padded = np.pad(frames / (peak or 1), [(_MARGIN, _MARGIN), (0, 0)])
    for rows in _pieces(is_speech):
        if rows.stop - rows.start >= 3:  # not a click
            around = slice(rows.start - _MARGIN, rows.stop + _MARGIN)
            yield padded[around], is_speech[around]


def _other_voice(frames: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return speech at another pitch. Its resonances move a third as far, as between speakers."""

    def scaled(values: np.ndarray, factor: float) -> np.ndarray:
        return make_interp_spline(centres, values, 1, axis=1)(
            np.clip(centres / factor, *centres[[0, -1]])
        )

    factor, logs = np.exp(rng.uniform(*np.log(_VOICES))), np.log(frames + 1e-9)
    envelope = np.log(ndimage.gaussian_filter1d(frames, len(centres) / 25, axis=1) + 1e-9)
    moved = scaled(logs - envelope, factor) + scaled(envelope, factor ** (1 / 3))
    return np.exp(moved, dtype=np.float32) * frames.any(axis=1, keepdims=True)


def _example(
    frames: np.ndarray, is_speech: np.ndarray, mixer: NoiseMixer, band_widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a noisy copy, the network's targets for it, and their weights in the loss."""
    rng = mixer.rng
    before, after = np.clip(rng.integers(-_MARGIN // 2, 2 * _MARGIN, size=2), 0, _MARGIN)
    rows = slice(_MARGIN - before, len(frames) - _MARGIN + after)
    clean, is_speech = recolour(frames[rows], 0.2, rng), is_speech[rows]
    inside = before, len(clean) - after
    if rng.random() < _NOISE_SHARE:
        clean, is_speech, mixture = 0 * clean, is_speech & False, mixer.noise(len(clean))
    else:
        mixture = mixer.mix(clean, inside)
    # Weighing each entry by its power minimises the error of the waveform.
    power = mixture**2 / band_widths
    weights = np.minimum(power / (power[slice(*inside)].mean() or 1), _MOST_WEIGHT)
    shares = np.divide(clean, mixture, out=np.zeros_like(clean), where=mixture > 0) ** 2
    presence_weights = np.full(len(clean), _PRESENCE_WEIGHT, np.float32)
    return mixture, np.c_[shares, is_speech], np.c_[weights, presence_weights]
