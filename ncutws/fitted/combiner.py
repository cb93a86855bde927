"""The fitted numbers: for each stage, one hidden layer from cues to a probability."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ncutws._files import PathLike, atomic_write

TABLE = Path(__file__).with_name("combiners.npz")


class Combiner(NamedTuple):
    hidden: np.ndarray  # (units, cues)
    hidden_bias: np.ndarray  # (units, 1)
    output: np.ndarray  # (units,)
    output_bias: np.ndarray

    def activations(self, cues: np.ndarray) -> np.ndarray:
        units = self.hidden @ cues
        units += self.hidden_bias
        return np.maximum(units, 0, out=units)

    def probability(self, activations: np.ndarray) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(0.5 * (self.output @ activations + self.output_bias))

    def __call__(self, cues: np.ndarray) -> np.ndarray:
        """The chance that a person would draw each border, from (cues, edges) rows."""
        return self.probability(self.activations(cues))


@functools.cache
def load_combiners(path: PathLike = TABLE) -> tuple[Combiner, ...]:
    with np.load(path) as table:
        stages = range(len(table.files) // len(Combiner._fields))
        return tuple(
            Combiner(*(table[f"{stage}.{name}"] for name in Combiner._fields)) for stage in stages
        )


def save_combiners(combiners: Sequence[Combiner], path: PathLike = TABLE) -> None:
    arrays = {
        f"{stage}.{name}": array
        for stage, combiner in enumerate(combiners)
        for name, array in combiner._asdict().items()
    }
    with atomic_write(path) as file:
        np.savez(file, **arrays)
