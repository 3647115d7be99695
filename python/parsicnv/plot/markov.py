"""What the plots and the report read from a hidden Markov model."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from parsicnv.data.sample import Floats


class Tree(Protocol):
    @property
    def leaves(self) -> Sequence[Sequence[frozenset[int]]]: ...


@runtime_checkable
class MarkovModel(Protocol):
    classes: Sequence[str]
    state_names: Sequence[str]
    means: Floats
    sds: Floats
    df: float | None
    transitions: Sequence[Floats]
    trees: Sequence[Tree]

    def densities(self, log2: Floats, /) -> Floats: ...


class Context(NamedTuple):
    states: tuple[tuple[int, ...], ...]
    """A leaf's sets of states, newest first."""
    next: Floats
    """The probability of each state at the next probe."""


def contexts(model: MarkovModel) -> list[Context]:
    """The leaves of the model's last tree, with siblings together."""
    leaves = (leaf for tree in model.trees[-1:] for leaf in tree.leaves)
    paths = sorted(tuple(tuple(sorted(states)) for states in reversed(leaf)) for leaf in leaves)
    return [Context(path, model.transitions[-1][tuple(states[0] for states in path[::-1])]) for path in paths]
