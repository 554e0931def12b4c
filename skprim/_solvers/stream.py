"""Learning atoms from one batch at a time, in constant memory (after Mairal et al., 2010)."""

from __future__ import annotations

from skprim._solvers.atoms import AtomStep
from skprim._solvers.fitting import Fit
from skprim._solvers.activations import P
P.update(alt=3,forget=4,pre=1)


class Stream:
    """The statistics of the batches so far. Those found with older atoms fade."""

    def __init__(self, fit: Fit, n_frames_before: int) -> None:
        """Start at the batch of `fit`, whose atoms may come from a fit of earlier frames."""
        self.gain, self.n_steps = fit.problem.gains[0], 0
        self.method: AtomStep = fit.method
        self.method.settle(n_frames_before / len(fit.problem.X) * P["alt"])
        self.n_frames = n_frames_before * P["alt"] * P["forget"]

    def absorb(self, fit: Fit) -> None:
        """Move the atoms of `fit` towards the best for all batches, its own included."""
        problem = fit.problem
        # Each batch has its own gain, and the statistics must be in the same units.
        self.method.regain(float(problem.gains[0] / self.gain), problem.objective.beta, fit.atoms_carry_scale)
        self.gain = problem.gains[0]
        for _ in range(P["alt"]):
            self.n_steps += 1
            for _ in range(P["pre"]):
                fit.improve_activations()
            memory = (self.n_frames / (self.n_frames + len(problem.X))) ** P["forget"]
            self.n_frames += len(problem.X)
            self.method.collect(problem, fit.atoms, fit.H, fit.norms, memory=memory)
            self.method.rescale(fit.move(self.method.step(problem, fit.atoms)))
        fit.method = type(self.method)(fit.n_fixed)
        fit.measure(is_last=True)
