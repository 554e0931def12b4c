"""Training of a time-delay network by Adam, a pass at a time."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax

from skprim._kernels.adam import MEMORY, MOMENTUM, adam_step
from skprim._utils.arrays import concatenated_ranges, offsets_of
from skprim.recognition._network.blas import one_blas_thread
from skprim.recognition._network.network import FrameNetwork, Layer, forward, wiring

_RUN = 16  # outputs that share their lower layers' work; longer runs make batches less varied
_WARM_UP = 0.05  # the share of training in which the learning rate rises; then it falls to zero

Gradient = Callable[[np.ndarray, np.ndarray], np.ndarray]


class NetworkTrainer:
    """Trains a network whose hidden `layers` are given as (width, lags).

    It holds no data, so each pass can bring newly distorted copies.
    """

    def __init__(
        self,
        n_features: int,
        n_outputs: int,
        layers: Sequence[tuple[int, Sequence[int]]],
        rng: np.random.Generator,
        *,
        dropout: float = 0.0,
        learning_rate: float = 2e-3,
        weight_decay: float = 0.05,
        batch_size: int = 256,
    ) -> None:
        self.rng, self.dropout, self.batch_size = rng, dropout, batch_size
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.layers: list[Layer] = []
        for width, lags in [*layers, (n_outputs, [0])]:
            weights = rng.standard_normal((len(lags) * n_features, width), np.float32)
            weights *= len(weights) ** -0.5 / (2 if self.layers else 1)
            self.layers.append(Layer(tuple(map(int, lags)), weights, np.zeros(width, np.float32)))
            n_features = width
        self._values = [each.ravel() for x in self.layers for each in (x.weights, x.biases)]
        self._moments = [np.zeros((2, len(each)), np.float32) for each in self._values]
        self._counts, self._n_steps = np.ones(n_outputs), 0
        # Outputs share work only if they are a multiple of the upper layers' lags apart.
        stride = math.gcd(*(lag for layer in self.layers[1:] for lag in layer.lags))
        self._run = stride * np.arange(_RUN if stride else 1)
        self._span = stride * _RUN or 1
        self._times, self._reads = wiring(self.layers, self._run)

    def network(self) -> FrameNetwork:
        """Return a copy of the network as it is now."""
        log_prior = np.log(self._counts / self._counts.sum()).astype(np.float32)
        return FrameNetwork(copy.deepcopy(tuple(self.layers)), log_prior)

    def learn(
        self,
        sequences: Sequence[np.ndarray],
        targets: Sequence[np.ndarray],
        progress: tuple[float, float],
        share: float = 1.0,
        emphasis: np.ndarray | None = None,
    ) -> None:
        """`descend` on the cross-entropy of each frame's class, which is -1 to skip the frame.

        `emphasis` is each class's relative chance to be among the `share` that is used.
        """
        classes = np.concatenate(targets)

        def gradient(outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
            self._counts += np.bincount(classes[rows], minlength=len(self._counts))
            errors = softmax(outputs, axis=1)
            errors[np.arange(len(rows)), classes[rows]] -= 1
            return errors

        chances = (classes >= 0) * (1.0 if emphasis is None else emphasis[classes])
        self.descend(sequences, gradient, progress, share, chances)

    def descend(
        self,
        sequences: Sequence[np.ndarray],
        gradient: Gradient,
        progress: tuple[float, float],
        share: float = 1.0,
        chances: np.ndarray | None = None,
    ) -> None:
        """Take one pass over a `share` of the frames, drawn by their `chances`; 0 is never.

        ``gradient(outputs, rows)`` gives the loss's slope for each output, where `rows` index the
        sequences laid end to end. `progress` is the part of all training, 0 to 1, that this is.
        """
        lengths, reach = np.array([len(each) for each in sequences]), -self._times.min()
        reach = max(reach, self._times.max() - self._run[-1])
        padded = [np.pad(each, ((reach, reach), (0, 0)), "edge") for each in sequences]
        frames = np.ascontiguousarray(np.concatenate(padded), np.float32)  # or `take` copies it
        chances = np.ones(lengths.sum()) if chances is None else chances
        wanted = np.flatnonzero(chances)
        places = concatenated_ranges(offsets_of(lengths + 2 * reach)[:-1] + reach, lengths)[wanted]
        row_at = np.full(len(frames) + self._span, -1)
        row_at[places] = wanted
        starts = np.arange(self.rng.integers(min(self._span, len(wanted))), len(wanted), self._span)
        # Sorting these keys draws without replacement, in proportion to the chances.
        keys = self.rng.exponential(size=len(starts)) / chances[wanted[starts]]
        starts = self.rng.permutation(starts[keys.argsort()[: math.ceil(share * len(starts))]])
        n_batches = math.ceil(len(starts) * len(self._run) / self.batch_size)
        moments = np.linspace(*progress, 2 * n_batches + 1)[1::2]
        with one_blas_thread():
            for at, done in zip(np.array_split(places[starts], n_batches), moments, strict=True):
                values = frames.take(at[:, None] + self._times, axis=0, mode="clip")
                slopes = self._slopes(values, row_at[at[:, None] + self._run], gradient)
                self._step(slopes, self.learning_rate * min(done / _WARM_UP, 1 - done))

    def _slopes(self, values: np.ndarray, rows: np.ndarray, gradient: Gradient) -> list[np.ndarray]:
        """Return the mean loss's gradient for each layer's weights and biases."""
        gain = np.float32(1 / (1 - self.dropout))
        hidden = zip(self.layers[:-1], self._reads, strict=False) if self.dropout else ()
        masks = [gain * self._kept((len(values), len(r), len(x.biases))) for x, r in hidden]
        outputs, tape = forward(self.layers, self._reads, values, masks)
        above, scored = np.zeros_like(outputs), rows >= 0
        above[scored] = gradient(outputs[scored], rows[scored]) / int(scored.sum())
        slopes: list[np.ndarray] = []
        for depth in reversed(range(len(self.layers))):
            layer, reads, (inputs, results) = self.layers[depth], self._reads[depth], tape[depth]
            is_hidden = depth < len(self.layers) - 1
            own = (above * (results > 0) * gain if is_hidden else above).reshape(len(inputs), -1)
            slopes[:0] = inputs.T @ own, own.sum(axis=0)
            if depth:
                windows = (own @ layer.weights.T).reshape(len(above), *reads.shape, -1)
                if is_hidden and layer.adds_input:
                    windows[:, :, layer.lags.index(0)] += above
                above = np.zeros_like(tape[depth - 1][1])
                for lag in range(len(layer.lags)):
                    above[:, reads[:, lag]] += windows[:, :, lag]
        return slopes

    def _kept(self, shape: tuple[int, ...]) -> np.ndarray:
        return self.rng.integers(2**16, size=shape, dtype=np.uint16) >= int(self.dropout * 2**16)

    def _step(self, slopes: list[np.ndarray], rate: float) -> None:
        self._n_steps += 1
        unbiased = rate * (1 - MEMORY**self._n_steps) ** 0.5 / (1 - MOMENTUM**self._n_steps)
        for values, slope, moments in zip(self._values, slopes, self._moments, strict=True):
            adam_step(values, slope.ravel(), *moments, unbiased, 1 - rate * self.weight_decay)
