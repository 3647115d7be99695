"""The state-context tree as Python sees it."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

type Leaf = tuple[frozenset[int], ...]


@dataclass(frozen=True, repr=False)
class ContextTree:
    """Says which contexts, the last few states, share their transition probabilities."""

    leaves: tuple[Leaf, ...]
    """Each is a tuple of sets of states, oldest first, and holds every context that they can form."""
    state_names: tuple[str, ...]

    def __post_init__(self) -> None:
        covered = sorted(context for leaf in self.leaves for context in itertools.product(*leaf))
        if covered != list(itertools.product(range(len(self.state_names)), repeat=self.height)):
            raise ValueError("a tree's leaves must hold each context once")

    @classmethod
    def from_lists(cls, leaves: Iterable[Iterable[Iterable[int]]], state_names: tuple[str, ...]) -> Self:
        return cls(tuple(tuple(map(frozenset, leaf)) for leaf in leaves), state_names)

    def to_lists(self) -> list[list[list[int]]]:
        return [[sorted(states) for states in leaf] for leaf in self.leaves]

    @property
    def height(self) -> int:
        return len(self.leaves[0])

    def label(self, states: frozenset[int]) -> str:
        if len(states) == len(self.state_names):
            return "any"
        return "|".join(self.state_names[state] for state in sorted(states))

    def __repr__(self) -> str:
        count = f"{len(self.leaves)} {'leaf' if len(self.leaves) == 1 else 'leaves'}"
        return "\n".join([f"ContextTree with {count}; newest state first", *self._lines(self.leaves, "")])

    def _lines(self, leaves: Iterable[Leaf], indent: str) -> Iterator[str]:
        children: dict[frozenset[int], list[Leaf]] = {}
        for leaf in filter(None, leaves):
            children.setdefault(leaf[-1], []).append(leaf[:-1])
        for number, (states, older) in enumerate(children.items(), 1):
            branch, below = ("`- ", "   ") if number == len(children) else ("+- ", "|  ")
            if len(older) == 1:
                yield indent + branch + ", ".join(map(self.label, (states, *reversed(older[0]))))
            else:
                yield indent + branch + self.label(states)
                yield from self._lines(older, indent + below)
