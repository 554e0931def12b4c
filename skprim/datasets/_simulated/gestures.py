"""A gestural model of speech: from phones to tract variables, coil positions and cepstra.

Each phone pulls some tract variables towards targets. Its pull starts before its interval and
overlaps those of its neighbours; the variables follow the blend as critically damped springs,
so short phones fall short of their targets. Coils and formants are nonlinear functions of them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.signal import lfilter
from scipy.special import expit

RATE = 500
VARIABLES = ("jaw", "lips", "round", "tip", "tip_back", "height", "back", "velum", "voice", "hiss")
_NEUTRAL = np.array([0.35, 0, 0.1, 0, 0.4, 0.4, 0.5, 0.5, 0, 0])
_TIME_CONSTANTS = np.array([22, 11, 22, 10, 14, 19, 22, 20, 5, 4]) / 1000  # seconds
_ANTICIPATION = 2 * _TIME_CONSTANTS  # the springs' delay, which speakers make up for
_REST_PULL = 0.03


class Phone(NamedTuple):
    """Targets and the strength of the pull towards them, for each tract variable."""

    targets: np.ndarray
    pulls: np.ndarray
    seconds: float


def _phone(seconds: float, pull: float, **targets: float) -> Phone:
    values = np.array([targets.get(name, 0.0) for name in VARIABLES])
    return Phone(values, pull * np.array([name in targets for name in VARIABLES]), seconds)


def _vowel(height: float, back: float, rounding: float, seconds: float) -> Phone:
    shape = {"jaw": 0.9 - 0.75 * height, "height": 0.8 * height, "back": back, "round": rounding}
    return _phone(seconds, 1, lips=0.3 * rounding, tip=0, velum=0, voice=1, hiss=0, **shape)


_PLACES: dict[str, dict[str, float]] = {
    "labial": {"lips": 1, "jaw": 0.2},
    "labiodental": {"lips": 0.8, "round": -0.4, "jaw": 0.15},
    "dental": {"tip": 0.85, "tip_back": 0, "jaw": 0.3},
    "alveolar": {"tip": 1, "tip_back": 0.4, "jaw": 0.1},
    "palatal": {"tip": 0.95, "tip_back": 0.8, "height": 0.7, "round": 0.5, "jaw": 0.05},
    "velar": {"height": 1.05, "back": 0.7},
}


def _consonant(place: str, voice: float, hiss: float = 0, velum: float = 0) -> Phone:
    # A fricative leaves a gap where a stop closes.
    shape = {
        name: value * (1 - 0.15 * hiss) if name in ("tip", "lips") else value
        for name, value in _PLACES[place].items()
    }
    seconds = 0.09 + 0.03 * hiss - 0.025 * voice
    return _phone(seconds, 3, voice=voice, hiss=hiss, velum=velum, **shape)


VOWELS = {
    "@": _vowel(0.5, 0.5, 0.1, 0.05),
    "i": _vowel(0.78, 0.22, 0, 0.065),
    "ii": _vowel(1, 0, 0, 0.12),
    "e": _vowel(0.45, 0.15, 0, 0.09),
    "a": _vowel(0.08, 0.25, 0, 0.11),
    "ei": _vowel(0.65, 0.08, 0, 0.14),
    "ai": _vowel(0.25, 0.4, 0, 0.16),
    "uh": _vowel(0.25, 0.65, 0, 0.08),
    "o": _vowel(0.15, 0.9, 0.5, 0.09),
    "oo": _vowel(0.45, 1, 0.85, 0.14),
    "uu": _vowel(0.95, 0.75, 1, 0.11),
    "ou": _vowel(0.6, 0.7, 0.65, 0.14),
    "aa": _vowel(0, 0.85, 0, 0.16),
    "@@": _vowel(0.45, 0.45, 0.25, 0.15),
    "u": _vowel(0.75, 0.8, 0.6, 0.065),
}
CONSONANTS = {
    "t": _consonant("alveolar", 0, hiss=0.25),
    "n": _consonant("alveolar", 1, velum=1),
    "s": _consonant("alveolar", 0, hiss=1),
    "l": _phone(0.065, 2, tip=0.9, tip_back=0.35, back=0.85, velum=0, voice=1, hiss=0),
    "r": _phone(0.06, 2, tip=0.6, tip_back=1, round=0.5, velum=0, voice=1, hiss=0),
    "d": _consonant("alveolar", 1),
    "k": _consonant("velar", 0, hiss=0.25),
    "m": _consonant("labial", 1, velum=1),
    "z": _consonant("alveolar", 1, hiss=1),
    "p": _consonant("labial", 0, hiss=0.15),
    "dh": _consonant("dental", 1, hiss=0.4),
    "b": _consonant("labial", 1),
    "w": _phone(0.07, 2, lips=0.6, round=1.1, height=0.8, back=0.95, velum=0, voice=1, hiss=0),
    "f": _consonant("labiodental", 0, hiss=0.6),
    "v": _consonant("labiodental", 1, hiss=0.5),
    "g": _consonant("velar", 1),
    "h": _phone(0.06, 2, velum=0.2, voice=0, hiss=0.35),
    "sh": _consonant("palatal", 0, hiss=1),
    "ng": _consonant("velar", 1, velum=1),
    "y": _phone(0.06, 2, height=0.9, back=0, jaw=0.15, velum=0, voice=1, hiss=0),
    "ch": _consonant("palatal", 0, hiss=0.6),
    "jh": _consonant("palatal", 1, hiss=0.6),
    "th": _consonant("dental", 0, hiss=0.5),
    "zh": _consonant("palatal", 1, hiss=1),
}
PHONES = VOWELS | CONSONANTS | {"sil": _phone(0.22, 1, jaw=0.2, lips=0.5, velum=1, voice=0, hiss=0)}


def tract_variables(
    phones: list[str], times: np.ndarray, stress: np.ndarray, rng: np.random.RandomState
) -> np.ndarray:
    """Return (n_frames, n_variables) at `RATE`. Stress below 1 reduces a phone's targets."""
    clock = np.arange(round(times[-1, 1] * RATE)) / RATE
    targets = np.array([PHONES[phone].targets for phone in phones])
    pulls = np.array([PHONES[phone].pulls for phone in phones])
    targets = _NEUTRAL + stress[:, None] * (targets - _NEUTRAL) + rng.normal(0, 0.09, targets.shape)
    edges = times + np.array([-0.012, 0.012]) + rng.normal(0, 0.008, times.shape)
    active = expit((clock[:, None] - edges[:, 0]) / 0.006)
    active *= expit((edges[:, 1] - clock[:, None]) / 0.006)
    blend = (active @ (pulls * targets) + _REST_PULL * _NEUTRAL) / (active @ pulls + _REST_PULL)
    columns = []
    for goal, constant, lead in zip(blend.T, _TIME_CONSTANTS, _ANTICIPATION, strict=True):
        early = np.interp(clock + lead, clock, goal)
        pole = np.exp(-1 / (constant * RATE))
        spring = lfilter([(1 - pole) ** 2], [1, -2 * pole, pole**2], early - early[0])
        columns.append(early[0] + spring)
    return np.stack(columns, axis=1)


def coil_positions(variables: np.ndarray) -> np.ndarray:
    """Return x and y of the jaw, lips, tongue tip, blade, dorsum and velum, in millimetres."""
    jaw, lips, rounding, tip, tip_back, height, back, velum = variables.T[:8]
    angle = 0.13 * jaw
    jaw_x, jaw_y = 2 + 30 * np.sin(angle), -20 - 75 * np.sin(angle)
    drop = jaw_y + 20
    body_y = -12 + 17 * height + 0.35 * drop
    tip_y = (1 - tip) * (-15 + 5 * height + 0.7 * drop) + tip * (-5 + 6 * tip_back)
    coils = [
        (jaw_x, jaw_y),
        (-8 - 3 * rounding, 5 - 2.5 * lips),
        (-9 - 5 * rounding + 0.6 * jaw_x, (1 - lips) * (-19 + drop) - 12 * lips),
        (13 + 7 * back * (1 - tip) + tip * (9 * tip_back - 6), _under(tip_y, 0)),
        (30 + 10 * back - 3 * tip, _under(body_y + 4 * (0.5 - back) + 3 * tip * tip_back, 5)),
        (46 + 12 * back - 2 * tip, _under(body_y + 6 * height * (back - 0.5) - 2 * tip, 4)),
        (60 - 2 * velum, 7 - 3 * velum + 1.5 * np.maximum(height - 0.8, 0)),
    ]
    return np.stack([axis for coil in coils for axis in coil], axis=1)


def _under(y: np.ndarray, palate: float) -> np.ndarray:
    """Soft tissue flattens against the palate."""
    return palate - np.logaddexp(0, palate - y)


def cepstra(variables: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Return 13 cepstra of a noisy source-filter spectrum in 26 mel bands."""
    jaw, lips, rounding, tip, tip_back, height, back, velum, voice, hiss = variables.T[:, :, None]
    hertz = 700 * (10 ** (np.linspace(100, 2800, 26) / 2595) - 1)
    closed = expit((np.maximum.reduce([lips, tip, height]) - 0.75) / 0.06)
    formants = [
        (620 + 250 * jaw - 420 * height) * (1 - 0.5 * closed),
        2250 - 1100 * back - 350 * rounding - 300 * lips + 250 * tip * (back - 0.3),
        2750 - 250 * rounding - 700 * tip * np.maximum(tip_back - 0.5, 0),
    ]
    tract = sum(0.4**i * _resonance(hertz, f, 80 + 0.05 * f) for i, f in enumerate(formants))
    nose = 0.4 * np.maximum(velum, 0) * _resonance(hertz, 270, 90)
    voiced = np.maximum(voice, 0) ** 2 * (tract * (1 - 0.97 * closed) + nose)
    noise_peak = 2500 + 4500 * np.clip(tip, 0, 1) * (1 - 0.9 * tip_back) + 2500 * lips
    frication = 0.1 * np.maximum(hiss, 0) ** 3 * _resonance(hertz, noise_peak, 1200)
    power = (voiced + frication + 3e-4) * rng.gamma(1.5, 1 / 1.5, voiced.shape)
    return dct(10 * np.log10(power), norm="ortho")[:, :13]


def _resonance(
    hertz: np.ndarray, centre: np.ndarray | float, width: np.ndarray | float
) -> np.ndarray:
    return 1 / (1 + ((hertz - centre) / width) ** 2)
