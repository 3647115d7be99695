"""The hidden Markov models beside hmmlearn on 3^order states, through Python on the same data.

    python benches/hmm.py [--orders 1 2 3 4] [--shape contigs] [--probes N] [--seed N] [--sweep] [--alone]

Both run the same Gaussian model on one thread. An EM iteration of ours is a whole fit divided by its passes.
Without --shape, the tiling profile is one NumPy array. hmmlearn gets the probes that have a value.
Permutations and Bayesian sweeps use our default, heavy-tailed models. --alone prints the run times by order
instead.
"""

import argparse
import logging

import numpy as np
import polars as pl
from hmmlearn.hmm import GaussianHMM
from threadpoolctl import threadpool_limits

import parsicnv as pc
from parsicnv.data.frames import Probes
from parsicnv.data.probes import as_probes
from shapes import SHAPES
from timing import best_time, figure, header, row

PASSES = 20


def as_hmmlearn(transitions: np.ndarray, means: np.ndarray, sds: np.ndarray) -> GaussianHMM:
    """The first-order model whose states are the contexts."""
    states = len(means)
    contexts = np.arange(transitions.size // states)
    peer = GaussianHMM(len(contexts), implementation="scaling", init_params="", n_iter=1)
    peer.startprob_ = np.full(len(contexts), 1 / len(contexts))
    peer.transmat_ = np.zeros((len(contexts), len(contexts)))
    successors = (contexts[:, None] * states + np.arange(states)) % len(contexts)
    peer.transmat_[contexts[:, None], successors] = transitions.reshape(-1, states)
    peer.means_, peer.covars_ = means[contexts % states, None], sds[contexts % states, None] ** 2
    return peer


def twin(model: pc.HMMModel) -> GaussianHMM:
    return as_hmmlearn(model.transitions[-1], model.means, model.sds)


def sequences(probes: Probes) -> tuple[np.ndarray, np.ndarray]:
    """The values as a column, and the chromosomes' lengths."""
    observed = as_probes(probes).drop_nulls("log2")
    return observed.select("log2").to_numpy(), observed["chrom"].rle().struct["len"].cast(pl.Int64).to_numpy()


def show(job: str, ours: float, theirs: float) -> None:
    row(job, figure(1e3 * ours), figure(1e3 * theirs), figure(theirs / ours))


def passes(probes: Probes, order: int, *, sweep: bool) -> None:
    model, data = pc.fit(probes, pc.PHMM(order=order, df=None)), sequences(probes)

    def iteration(threads: int, trees: str = "searched") -> float:
        method = pc.PHMM(order=order, df=None, max_iter=PASSES, tol=0, trees=trees)
        return best_time(lambda: pc.fit(probes, method, threads=threads)) / PASSES

    ours, theirs = iteration(1), best_time(lambda: twin(model).fit(*data))
    show(f"order {order}, EM iteration", ours, theirs)
    show(f"order {order}, the same on two threads", iteration(2), theirs)
    show(f"order {order}, the same with complete trees", iteration(1, "complete"), theirs)
    whole = best_time(lambda: pc.fit(probes, pc.PHMM(order=order, df=None), threads=2))
    show(f"order {order}, a whole fit on two threads, against one iteration", whole, theirs)
    ours = best_time(lambda: model.posterior(probes, threads=1))
    show(f"order {order}, posterior", ours, best_time(lambda: twin(model).predict_proba(*data)))
    ours = best_time(lambda: model.viterbi(probes, threads=1))
    show(f"order {order}, Viterbi", ours, best_time(lambda: twin(model).predict(*data)))
    if sweep:
        ours = best_time(lambda: pc.sweep(probes, [order], np.linspace(-100, 0, 40), 20, complete=False))
        show(f"order {order}, a sweep of 800 models, against 35 iterations", ours, 35 * theirs)


def times_by_order(probes: Probes, orders: list[int]) -> None:
    """A whole fit on two threads, as the 2012 paper reports it."""

    def cell(method: pc.PHMM) -> str:
        passes = len(pc.fit(probes, method).log_posterior)
        return f"{figure(best_time(lambda: pc.fit(probes, method, threads=2), 0.2))} ({passes})"

    settings = {
        "default": {},
        "Gaussian": {"df": None},
        "Gaussian, complete trees": {"df": None, "trees": "complete"},
    }
    header("order", *(f"{name}: seconds (passes)" for name in settings))
    for order in orders:
        row(order, *(cell(pc.PHMM(order=order, **options)) for options in settings.values()))


def permutations(probes: Probes) -> None:
    model, (values, lengths), rng = pc.fit(probes, pc.HMM()), sequences(probes), np.random.default_rng(0)
    peer, chromosomes = twin(model), np.split(values[:, 0], np.cumsum(lengths)[:-1])

    def permute() -> None:
        peer.predict(np.concatenate([rng.permutation(own) for own in chromosomes])[:, None], lengths)

    ours = best_time(lambda: pc.call(probes, model, threads=2))
    show("100 permutations on two threads", ours, 100 * best_time(permute))


def bayesian_sweep(probes: Probes) -> None:
    """Every sweep is kept, and the time includes preparing, the diagnostics and the frames."""
    peer = as_hmmlearn(np.full((4, 4), 0.01) + 0.96 * np.eye(4), np.array([-1, 0, 0.5, 1.5]), np.full(4, 0.4))
    method, data = pc.BayesianHMM(burn_in=0, draws=100, max_sweeps=100), sequences(probes)
    ours = best_time(lambda: pc.call(probes, method, threads=2)) / (100 * method.chains)
    show(
        "a Bayesian sweep on two threads, against a posterior",
        ours,
        best_time(lambda: peer.predict_proba(*data)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--orders", type=int, nargs="*", default=[1, 2, 3, 4])
    parser.add_argument("--shape", choices=SHAPES)
    parser.add_argument("--probes", type=int, default=364_339)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--sweep", action="store_true", help="also 40 priors by 20 restarts at each order")
    parser.add_argument("--alone", action="store_true", help="time whole fits by order, without the peer")
    args = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    frame = SHAPES[args.shape or "tiling"](args.probes, args.seed).drop("truth", "level")
    if args.alone:
        times_by_order(frame, args.orders)
        return
    header("job", "parsicnv, ms", "hmmlearn, ms", "ratio")
    with threadpool_limits(1):
        for order in args.orders:
            passes(frame if args.shape else frame["log2"].to_numpy(), order, sweep=args.sweep)
        permutations(frame)
        bayesian_sweep(frame)


if __name__ == "__main__":
    main()
