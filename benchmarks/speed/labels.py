"""Label learning beside torchnmf with fixed activations, and the dictionaries that feed it."""

from functools import partial

import numpy as np

from benchmarks.harness import Row, timed
from skprim import NMDLabelLearner
from skprim.decomposition import ClassDictionary, ExemplarDictionary, VariableLengthDictionary
from skprim.features.audio import FRAME_RATE, mel_spectrogram, mfcc
from skprim.io import read_audio, read_labels
from skprim.recognition import GaussianHMMRecognizer, OLSLabelLearner, Transcript, grid_grammar

N_LAGS, N_ITERATIONS = 25, 4


def aligned_speech(setting):
    """Return the mel spectra of GRID's training speech, and each frame's state."""
    paths = sorted((setting.data / "grid-s1" / "train").glob("*.flac"))
    spectra, cepstra, transcripts = [], [], []
    for path in np.random.default_rng(0).permutation(paths)[: 100 if setting.quick else None]:
        audio, labels = read_audio(path), read_labels(path.with_suffix(".align"))
        spectrum = mel_spectrogram(*audio)
        bounds = labels.to_frames(FRAME_RATE, len(spectrum))[~labels.is_pause]
        speech = slice(bounds[0, 0], bounds[-1, 1])
        spectra.append(spectrum[speech])
        cepstra.append(mfcc(*audio)[speech])
        transcripts.append(Transcript(labels.names[~labels.is_pause], bounds - speech.start))
    aligner = GaussianHMMRecognizer(grid_grammar()).fit(cepstra, transcripts)
    levels = np.concatenate(spectra).mean(axis=0)
    states = [path.states for path in aligner.align(cepstra, transcripts)]
    return [spectrum / levels for spectrum in spectra], states


def torchnmf_labels(H, states, beta):
    """Return the time of the peer's updates from a start of ones, and its label matrices."""
    import torch
    from torchnmf.nmf import NMFD

    classes, codes = np.unique(np.concatenate(states), return_inverse=True)
    targets = torch.from_numpy(np.eye(len(classes), dtype=np.float32)[:, codes][None].copy())
    fixed = torch.from_numpy(np.concatenate(H)[: 1 - N_LAGS].T[None].copy())

    def run():
        model = NMFD(W=torch.ones(len(classes), fixed.shape[1], N_LAGS), H=fixed, trainable_H=False)
        model.fit(targets, beta=beta, max_iter=N_ITERATIONS)
        return model.W.detach().numpy().transpose(1, 2, 0)

    return timed(run)


def label_learning(setting):
    spectra, states = aligned_speech(setting)
    split = len(spectra) * 3 // 5
    coding = {"beta_loss": 1, "anchor": "onset", "n_jobs": setting.threads}
    dictionary = ClassDictionary(N_LAGS, **coding)
    for each in (VariableLengthDictionary(), ExemplarDictionary(500, N_LAGS), dictionary):
        seconds, _ = timed(partial(each.fit, spectra[:split], states[:split]))
        yield Row(f"{type(each).__name__}.fit", f"{split} GRID utterances", seconds)

    dictionary.set_params(alpha=0.1 * dictionary.components_.sum(axis=(1, 2)).mean())
    H, states = dictionary.transform(spectra[split:]), states[split:]
    # With no atom past its utterance's end, the peer's one long sequence is the same problem.
    for activations in H:
        activations[1 - N_LAGS :] = 0
    used = np.concatenate(H).any(axis=0)  # an unused atom makes the peer's KL update NaN
    H = [activations.compress(used, axis=1) for activations in H]
    data = f"{len(H)} GRID utterances, {H[0].shape[1]} atoms x {N_LAGS} lags"
    for name, beta in (("Euclidean", 2), ("KL", 1)):
        learner = NMDLabelLearner(N_LAGS, max_iter=N_ITERATIONS, **coding | {"beta_loss": beta})
        ours = learner.fit(H, states).components_
        seconds, _ = timed(partial(learner.fit, H, states))
        peer_seconds, theirs = torchnmf_labels(H, states, beta)
        difference = np.linalg.norm(ours - theirs) / np.linalg.norm(ours)
        assert difference < 0.01, f"The label matrices differ by {difference:.2%}."
        peer = f"torchnmf, the same {N_ITERATIONS} updates"
        yield Row(f"Label learning, {name}", data, seconds, peer, peer_seconds)
    baseline = OLSLabelLearner(N_LAGS, anchor="onset")
    yield Row("Label learning, least squares", data, timed(partial(baseline.fit, H, states))[0])


CASES = [label_learning]
