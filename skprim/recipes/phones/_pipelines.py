"""Pipelines that classify labelled intervals, such as phones, from trajectories."""

from __future__ import annotations

from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from skprim._core.framewise import Framewise
from skprim._core.typing import Seed
from skprim._utils.cache import SearchCache
from skprim.decomposition import ClusterDictionary, ConvolutiveNMFSC
from skprim.features import (
    AIBQuantizer,
    CachedTransform,
    HACTransformer,
    SegmentPooler,
    SignSplitter,
    TrajectoryPreprocessor,
    VelocityAppender,
)
from skprim.recognition import NMDLabelLearner

_CUTOFF = 35.0
_N_ATOMS = 1000


def _preprocessor(rate: float) -> TrajectoryPreprocessor:
    cutoff = _CUTOFF if rate > 2 * _CUTOFF else None
    return TrajectoryPreprocessor(rate, cutoff=cutoff)


def _signed_channels(rate: float) -> list[tuple[str, Any]]:
    """Return the steps that give standardised positions and velocities, split by sign."""
    return [
        ("preprocess", _preprocessor(rate)),
        ("velocity", VelocityAppender()),
        ("standardize", Framewise(StandardScaler())),
        ("split", SignSplitter()),
    ]


def _classifier(C: float, random_state: Seed, multi_class: str = "ovr") -> LinearSVC:
    # liblinear's own tolerance for these solvers; scikit-learn's is slower and predicts no better.
    return LinearSVC(C=C, dual=True, tol=0.1, multi_class=multi_class, random_state=random_state)


def paper_pipeline(rate: float = 100, *, memory: Any = None, random_state: Seed = 0) -> Pipeline:
    """Return the system of Ramanarayanan et al. (2013), with its settings.

    Give `fit` the cepstra as ``aibquantizer__relevance``; without them, the labels serve.

    Parameters
    ----------
    rate : float, default=100
        The trajectories' frames per second.
    memory : str, joblib.Memory or None, default=None
        A cache. With it, a grid over the later steps never repeats the factorisation.
    random_state : int or None, default=0
        Seeds every step.

    Returns
    -------
    Pipeline
        With steps ``preprocess``, ``primitives``, ``aibquantizer``, ``hactransformer`` and
        ``linearsvc``.

    Examples
    --------
    >>> from skprim.recipes.phones import paper_pipeline
    >>> paper_pipeline(rate=500).get_params()["primitives__transformer__sparseness"]
    0.65
    """
    # The paper gives no stopping rule. A tighter one is slower, and classifies no better.
    factoriser = ConvolutiveNMFSC(n_lags=10, sparseness=0.65, tol=0.02, random_state=random_state)
    steps = [
        ("preprocess", _preprocessor(rate).set_params(center=True)),
        ("primitives", CachedTransform(factoriser, memory)),
        ("aibquantizer", AIBQuantizer(32, random_state=random_state)),
        ("hactransformer", HACTransformer((2, 3, 4, 5))),
        ("linearsvc", _classifier(1.0, random_state)),
    ]
    return Pipeline(steps, memory=memory)


def joint_pipeline(rate: float = 100, *, memory: Any = None, random_state: Seed = 0) -> Pipeline:
    """Return the chain of both papers' estimators, with settings that make it accurate.

    `ConvolutiveNMFSC` codes the frames with many atoms for each class, and `NMDLabelLearner` turns
    their activations into likelihoods. `AIBQuantizer` gives those soft codes, `HACTransformer`
    counts the codes around each interval, and `LinearSVC` classifies the counts.

    Parameters
    ----------
    rate : float, default=100
        The trajectories' frames per second.
    memory : str, joblib.Memory or None, default=None
        A lasting cache for every step. Without one, a search still reuses the factorisation, from
        a temporary folder that it removes again; ``convolutivenmfsc__memory=None`` stops that.
    random_state : int or None, default=0
        Seeds every step. With None, no factorisation is reused.

    Returns
    -------
    Pipeline
        With steps ``preprocess``, ``velocity``, ``standardize``, ``split``, ``convolutivenmfsc``,
        ``nmdlabellearner``, ``aibquantizer``, ``hactransformer`` and ``linearsvc``.

    Examples
    --------
    >>> from skprim.recipes.phones import joint_pipeline
    >>> [type(step).__name__ for step in joint_pipeline(rate=500)[-5:]]
    ['ConvolutiveNMFSC', 'NMDLabelLearner', 'AIBQuantizer', 'HACTransformer', 'LinearSVC']
    """
    factoriser = ConvolutiveNMFSC(
        _N_ATOMS,
        n_lags=7,
        sparseness=0.97,
        alpha=1.75,  # atoms that a sequence does not need stay silent
        tol=0.02,  # a closer fit is slower, and classifies worse
        sparse_output=True,
        memory=SearchCache() if memory is None else memory,
        random_state=random_state,
    )
    chain = make_pipeline(
        factoriser,
        NMDLabelLearner(13, n_parts=3, power=0.75, alpha=1.0, max_iter=10),
        AIBQuantizer(200, softness=0.3, metric="hellinger", n_parts=3, random_state=random_state),
        HACTransformer((4,), crossing=True, n_parts=3, flanks=(2, 4)),
        _classifier(1.0, random_state),
    )
    return Pipeline([*_signed_channels(rate), *chain.steps], memory=memory)


def best_pipeline(rate: float = 100, *, memory: Any = None, random_state: Seed = 0) -> Pipeline:
    """Return the most accurate system: pooled sparse activations of many class-wise atoms.

    Positions and velocities are standardised and split by sign. Dictionaries of several atom
    lengths code them, each on its own, and a linear classifier sees the pooled activations and
    the interval's duration.

    Parameters
    ----------
    rate : float, default=100
        The trajectories' frames per second.
    memory : str, joblib.Memory or None, default=None
        A cache. With it, a grid over the classifier never repeats the coding.
    random_state : int or None, default=0
        Seeds every step.

    Returns
    -------
    Pipeline
        With steps ``preprocess``, ``velocity``, ``standardize``, ``split``, ``primitives`` and
        ``linearsvc``.

    Examples
    --------
    >>> from skprim.recipes.phones import best_pipeline
    >>> [name for name, _ in best_pipeline(rate=500)["primitives"].transformer.transformer_list]
    ['lags1', 'lags3', 'lags7', 'lags13']
    """
    branches: list[tuple[str, Pipeline]] = []
    for n_lags in (1, 3, 7, 13):
        # The penalty grows as a window's norm does.
        dictionary = ClusterDictionary(
            _N_ATOMS,
            n_lags,
            alpha=0.4 * n_lags**0.5,
            max_iter=4,
            tol=0,
            random_state=random_state,
            sparse_output=True,
        )
        pooler = SegmentPooler(
            3, context=(2, 4), duration=not branches, normalize=True, sparse_output=True
        )
        branches.append((f"lags{n_lags}", Pipeline([("atoms", dictionary), ("pool", pooler)])))
    # Sparse rows cannot become data frames, whatever the global setting.
    union = FeatureUnion(branches).set_output(transform="default")
    steps = [
        *_signed_channels(rate),
        ("primitives", CachedTransform(union, memory)),
        ("linearsvc", _classifier(1 / len(branches), random_state, "crammer_singer")),
    ]
    return Pipeline(steps, memory=memory)


def baseline_pipeline(rate: float = 100) -> Pipeline:
    """Return a strong system without primitives: an RBF `SVC` on pooled frames and duration.

    Parameters
    ----------
    rate : float, default=100
        The frames per second of the input.

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> from skprim.recipes.phones import baseline_pipeline
    >>> baseline_pipeline()[-1]
    SVC(C=4)
    """
    return make_pipeline(
        _preprocessor(rate),
        Framewise(StandardScaler()),
        SegmentPooler(),
        StandardScaler(),
        SVC(C=4),
    )
