"""The higher-order HMM beside hmmlearn on 3^order states, through Python on the same NumPy array.

    python benches/hmm.py [--probes N] [--orders 1 2 3 4] [--seed N]

Both run the same fitted model on one thread. An EM iteration of ours is a whole fit divided by its passes.
"""

import argparse
import logging

import numpy as np
from hmmlearn.hmm import GaussianHMM
from threadpoolctl import threadpool_limits

import parsicnv as pc
from timing import best_time

PASSES = 20


def as_hmmlearn(model, **options):
    """The first-order model whose states are the contexts."""
    states = len(model.means)
    contexts = np.arange(states**model.order)
    peer = GaussianHMM(len(contexts), implementation="scaling", init_params="", **options)
    peer.startprob_ = np.full(len(contexts), 1 / len(contexts))
    peer.transmat_ = np.zeros((len(contexts), len(contexts)))
    successors = (contexts[:, None] * states + np.arange(states)) % len(contexts)
    peer.transmat_[contexts[:, None], successors] = model.transitions[-1].reshape(-1, states)
    peer.means_ = model.means[contexts % states, None]
    peer.covars_ = model.sds[contexts % states, None] ** 2
    return peer


def compare(values, order):
    model, column = pc.fit(values, pc.PHMM(order=order)), values[:, None]

    def iteration(threads, **options):
        method = pc.PHMM(order=order, max_iter=PASSES, tol=0, **options)
        return best_time(lambda: pc.fit(values, method, threads=threads)) / PASSES

    peer_iteration = best_time(lambda: as_hmmlearn(model, n_iter=1).fit(column))
    rows = {
        "EM iteration": (iteration(1), peer_iteration),
        "EM iteration, complete trees": (iteration(1, trees="complete"), peer_iteration),
        "posterior": (
            best_time(lambda: model.posterior(values, threads=1)),
            best_time(lambda: as_hmmlearn(model).predict_proba(column)),
        ),
        "Viterbi": (
            best_time(lambda: model.viterbi(values, threads=1)),
            best_time(lambda: as_hmmlearn(model).predict(column)),
        ),
        "whole fit on two threads, against one iteration": (
            best_time(lambda: pc.fit(values, pc.PHMM(order=order), threads=2)),
            peer_iteration,
        ),
    }
    for job, (ours, theirs) in rows.items():
        print(
            f"order {order}, {job}: {ours * 1e3:.2f} ms, hmmlearn {theirs * 1e3:.0f} ms, {theirs / ours:.1f}x"
        )
    print(
        f"order {order}, two threads against one: {rows['EM iteration'][0] / iteration(2):.2f}x", flush=True
    )


def compare_permutations(probes):
    model = pc.fit(probes, pc.HMM())
    peer, rng = as_hmmlearn(model), np.random.default_rng(0)
    chromosomes = [part["log2"].to_numpy() for part in probes.partition_by("chrom")]
    lengths = [len(values) for values in chromosomes]

    def permute():
        return peer.predict(
            np.concatenate([rng.permutation(values) for values in chromosomes])[:, None], lengths
        )

    ours, theirs = best_time(lambda: pc.call(probes, model, threads=2)), 100 * best_time(permute)
    print(
        f"100 permutations on two threads: {ours:.3f} s, NumPy and hmmlearn {theirs:.2f} s, {theirs / ours:.1f}x"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--probes", type=int, default=364_339)
    parser.add_argument("--orders", type=int, nargs="+", default=[1, 2, 3, 4])
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    probes = pc.simulate("tiling", args.probes, seed=args.seed)
    with threadpool_limits(1):
        for order in args.orders:
            compare(probes["log2"].to_numpy(), order)
        compare_permutations(probes)


if __name__ == "__main__":
    main()
