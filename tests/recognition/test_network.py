import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from skprim._kernels.adam import adam_step
from skprim.recognition._network.blas import one_blas_thread
from skprim.recognition._network.network import forward
from skprim.recognition._network.trainer import NetworkTrainer

PERCEPTRON = [(6, [-2, 0, 3]), (5, [0])]
TIME_DELAY = [(6, [-1, 0, 1]), (6, [-2, 0, 2]), (4, [-2, 4])]


def naive_outputs(layers, frames, time):
    if not layers:
        return frames[np.clip(time, 0, len(frames) - 1)]
    *lower, layer = layers
    below = {lag: naive_outputs(lower, frames, time + lag) for lag in layer.lags}
    result = np.concatenate(list(below.values())) @ layer.weights + layer.biases
    if len(result) == 2:  # the output layer
        return result
    skips = lower and 0 in below and len(below[0]) == len(result)
    return np.maximum(result, 0) + (below[0] if skips else 0)


@pytest.mark.parametrize("layers", [PERCEPTRON, TIME_DELAY])
def test_outputs_equal_the_definition_across_blocks(layers):
    rng = np.random.default_rng(0)
    network, frames = NetworkTrainer(3, 2, layers, rng).network(), rng.normal(size=(2060, 3))
    times = [0, 1, 2047, 2048, 2059]
    expected = [naive_outputs(network.layers, frames, time) for time in times]
    np.testing.assert_allclose(network.outputs(frames)[times], expected, atol=1e-5)


@pytest.mark.parametrize("dropout", [0, 0.5])
@pytest.mark.parametrize("layers", [PERCEPTRON, TIME_DELAY])
def test_slopes_equal_finite_differences(layers, dropout):
    rng = np.random.default_rng(0)
    trainer = NetworkTrainer(3, 2, layers, rng, dropout=dropout)
    trainer._kept = lambda shape: np.random.default_rng(1).random(shape) >= dropout
    for layer in trainer.layers:
        layer.biases[:] = rng.normal(size=len(layer.biases))
    values, rows = rng.normal(size=(4, len(trainer._times), 3)), np.ones((4, len(trainer._run)))
    slopes = trainer._slopes(values, rows, lambda outputs, _: outputs)
    masks = [
        trainer._kept((4, len(reads), len(layer.biases))) / (1 - dropout)
        for layer, reads in zip(trainer.layers, trainer._reads, strict=True)
    ]

    def loss(weights, value):
        weights[1] = value
        outputs, _ = forward(trainer.layers, trainer._reads, values, masks)
        return (outputs**2).sum() / 2 / rows.size

    for weights, slope in zip(trainer._values, slopes, strict=True):
        low, high = weights[1] - np.float32(1e-4), weights[1] + np.float32(1e-4)
        change = (loss(weights, high) - loss(weights, low)) / (high - low)
        assert slope.ravel()[1] == pytest.approx(change, rel=0.01, abs=1e-3)


def test_adam_follows_its_equations():
    values, slope, mean, square = np.random.default_rng(0).random((4, 9), np.float32)
    step = (0.9 * mean + 0.1 * slope) / np.sqrt(0.99 * square + 0.01 * slope**2)
    expected = 0.8 * values - 0.3 * step
    adam_step(values, slope, mean, square, 0.3, 0.8)
    np.testing.assert_allclose(values, expected, atol=1e-6)


@pytest.mark.parametrize("layers", [[(16, [-2, 0, 2])], [(16, [0]), (16, [-2, 0, 2])]])
def test_it_learns_a_class_that_lies_in_the_context(layers):
    rng = np.random.default_rng(0)
    *sequences, new = rng.normal(size=(21, 100, 1))
    targets = [np.append(x[2:, 0] > 0, [-1, -1]) for x in sequences]
    trainer = NetworkTrainer(1, 2, layers, rng, learning_rate=0.03)
    for i in range(10):
        trainer.learn(sequences, targets, (i / 10, (i + 1) / 10))
    heard = trainer.network().log_posteriors(new).argmax(axis=1)
    assert np.mean(heard[:-2] == (new[2:, 0] > 0)) > 0.93


def test_emphasis_chooses_frames_and_the_prior_counts_them():
    trainer = NetworkTrainer(1, 3, PERCEPTRON, np.random.default_rng(0))
    targets = [np.tile([0, 1, -1], 4000)]
    trainer.learn([np.zeros((12000, 1))], targets, (0, 1), 0.1, np.array([1, 4, 9]))
    np.testing.assert_allclose(np.exp(trainer.network().log_prior), [0.2, 0.8, 0], atol=0.04)


def test_overlapping_users_restore_the_blas_threads():
    def threads():
        return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")

    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == 1
        second.__exit__(None, None, None)
        assert threads() == before
