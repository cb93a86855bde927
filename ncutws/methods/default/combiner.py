"""The fitted numbers: for each stage, one hidden layer from cues to a probability."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ncutws._core._kernels.lanes import LANES
from ncutws._core.checks import frozen
from ncutws._core.files import PathLike, atomic_write
from ncutws.methods.default._kernels.combiner import GROUP, score_cues

KINDS = ("colour", "grey")
TABLE = Path(__file__).with_name("combiners.npz")


class Combiner(NamedTuple):
    hidden: np.ndarray  # (units, cues), with a multiple of 8 units
    hidden_bias: np.ndarray  # (units, 1)
    output: np.ndarray  # (units,)
    output_bias: np.ndarray

    def __call__(self, cues: np.ndarray) -> np.ndarray:
        """The chance that a person would draw each border, from (cues, edges) rows."""
        if len(self.hidden) % GROUP or len(cues) != self.hidden.shape[1]:
            raise ValueError(
                f"a combiner of shape {self.hidden.shape} cannot take {len(cues)} cues"
            )
        if (count := cues.shape[1]) < LANES:
            cues = np.concatenate([cues, np.zeros((len(cues), LANES - count), np.float32)], axis=1)
        chances = np.empty(cues.shape[1], np.float32)
        score_cues(frozen(cues, np.float32).reshape(-1), tuple(self), chances)
        return chances[:count]


Table = Mapping[str, Sequence[Combiner]]  # the stages for "colour" and for "grey"


@functools.cache
def load_table(path: PathLike = TABLE) -> Table:
    table: dict[str, list[Combiner]] = {}
    with np.load(path) as arrays:
        for key in arrays:  # in the order in which they were saved
            kind, stage, part = key.split(".")
            if part == "hidden":
                parts = (arrays[f"{kind}.{stage}.{name}"] for name in Combiner._fields)
                table.setdefault(kind, []).append(Combiner(*parts))
    return table


def save_table(table: Table, path: PathLike = TABLE) -> None:
    arrays: dict[str, Any] = {
        f"{kind}.{stage}.{name}": array
        for kind, combiners in table.items()
        for stage, combiner in enumerate(combiners)
        for name, array in combiner._asdict().items()
    }
    with atomic_write(path) as file:
        np.savez_compressed(file, **arrays)
