"""What the combiners see of each piece: a (cues, pieces) table for each round.

The distances to the marks follow Bai and Sapiro, "Geodesic matting" (2009), and the colour models
that are refitted in each round follow Rother, Kolmogorov and Blake, "GrabCut" (2004).
"""

import numpy as np

from ncutws._core.checks import frozen
from ncutws.cutout import _kernels as kernels
from ncutws.cutout.pieces import Pieces
from ncutws.cutout.prompts import BACKGROUND, OBJECT, Prompt

_CENTRES = 96  # pieces that stand for the image's colours
_FAR = np.array([1, 8, 1, 8] * 3, np.float32)  # the distance to marks that do not exist
_LINES = 48  # that the box, or the image, is divided into along each axis
_DIFFUSION_STEPS = 4


class Evidence:
    """All that a prompt tells about the pieces."""

    def __init__(
        self, pieces: Pieces, colours: np.ndarray, prompt: Prompt, hit: np.ndarray
    ) -> None:
        """`hit` is the piece under each mark, or -1."""
        self.pieces, self.hit = pieces, hit
        self.on_object, self.on_background = (
            np.bincount(hit[prompt.marks == mark] + 1, minlength=pieces.count + 1)[1:] > 0
            for mark in (OBJECT, BACKGROUND)
        )
        box = np.array(prompt.box or (0, 0, *pieces.shape), np.float32)
        self.overlaps = ((pieces.boxes[:, :2] < box[2:]) & (pieces.boxes[:, 2:] > box[:2])).all(1)
        rows, columns = pieces.rows, pieces.columns
        within = (rows >= box[0]) & (columns >= box[1]) & (rows < box[2]) & (columns < box[3])
        self.inside = pieces.means(within.astype(np.float32)[:, np.newaxis])[:, 0]
        self.is_ruled_out = (self.on_background | ~self.overlaps) & ~self.on_object
        self.is_open = ~self.is_ruled_out & ~self.on_object

        sides = box[2:] - box[:2]
        spans = (pieces.boxes.reshape(-1, 2, 2) - box[:2]) * (_LINES / sides)
        self._spans = (spans + np.array([[0.3], [0.7]])).clip(0, _LINES).astype(np.int32)
        self._places = ((pieces.centres - box[:2]) / sides).clip(0, 1)
        self._scale = float(np.sqrt(sides.prod()))
        self._weights = pieces.areas / pieces.areas[self.overlaps].sum().clip(1)
        gaps = np.linalg.norm(np.subtract(*colours[pieces.edges.T]), axis=1)
        usual = np.float32(gaps.mean() + 0.005 if len(gaps) else 1)
        ease = np.exp(-np.array([pieces.levels / 0.08, gaps / (0.5 * usual), 0 * gaps]))
        self._flows = frozen((ease * pieces.lengths).T)
        self._outflows = self._around(np.ones((pieces.count, 3), np.float32)) + 0.3
        self._likeness = self._compare_colours(colours)
        self._fixed = np.array(self._describe(prompt, gaps / usual), np.float32)

    def cues(self, chances: np.ndarray | None) -> np.ndarray:
        """`chances` are the last round's."""
        if chances is None:
            return self._fixed
        rows = [chances, _logit(chances), *self._colour_odds(chances, 1 - chances)]
        rows += self._region_means(chances)
        spread = np.repeat(chances[:, np.newaxis], 3, axis=1)
        for step in range(_DIFFUSION_STEPS):
            spread = (self._around(spread) + 0.3 * spread) / self._outflows
            rows += list(spread.T) * (step in (0, _DIFFUSION_STEPS - 1))
        for axis in 0, 1:  # every line through a box meets its object
            lines = np.zeros(_LINES + 1, np.float32)
            kernels.raise_lines(frozen(self._spans[..., axis]), chances, lines)
            lines = lines[(self._places[:, axis] * (_LINES - 1e-3)).astype(np.intp)]
            rows += [lines, chances / (lines + 0.01)]
        mass = chances * self._weights + 1e-9
        offsets = self._places - mass @ self._places / mass.sum()
        variances = mass @ offsets**2 / mass.sum() + 1e-4
        rows += [np.log(offsets**2 @ (1 / variances) + 0.5), 0 * mass + np.log(mass.sum() + 0.003)]
        return np.vstack([self._fixed, *rows], dtype=np.float32)

    def settled(self, chances: np.ndarray) -> np.ndarray:
        return np.where(self.is_open, chances, self.on_object).astype(np.float32)

    def _describe(self, prompt: Prompt, gaps: np.ndarray) -> list[np.ndarray]:
        pieces, ones = self.pieces, np.ones_like(self.inside)
        offsets = np.abs(2 * self._places - 1)
        radii = np.linalg.norm(offsets, axis=1)
        is_outside = self.is_ruled_out | (self.inside < 0.3)
        reaches = np.hstack([pieces.boxes[:, :2] == 0, pieces.boxes[:, 2:] == pieces.shape])
        on_frame = reaches[:, [0, 1, 3]].max(axis=1)  # objects often stand on the lower edge
        is_core = self.on_object if self.on_object.any() else radii <= max(radii.min(), 0.25)
        steps = np.linalg.norm(np.subtract(*pieces.centres[pieces.edges.T]), axis=1) / self._scale
        costs = pieces.levels, pieces.levels + 0.3 * steps, gaps / 6, 0.1 * gaps**2 + steps
        seeds = np.repeat(np.column_stack([is_core, is_outside, on_frame]), 4, axis=1)
        distances = np.where(seeds, np.float32(0), _FAR)
        kernels.shorten_paths(
            pieces.edges, np.column_stack(costs * 3).astype(np.float32), distances
        )
        near, far, _ = distances.T.reshape(3, 4, -1) + np.float32(0.01)
        rows = [*np.log(distances.T + np.float32(0.03)), *(near / (near + far)), *distances.T[::4]]
        for chosen in is_core, self.on_background:
            marked = pieces.centres[chosen][:: 1 + chosen.sum() // 24] / self._scale
            squares = _squared_distances(pieces.centres / self._scale, marked)
            rows += [np.log(squares.min(axis=0, initial=1) + 0.001), ones * np.log1p(chosen.sum())]
        rows += [rows[-4] - rows[-2], ones * (prompt.box is not None), self.inside, is_outside]
        rows += [radii, offsets.max(axis=1), offsets.min(axis=1), self._places[:, 0]]
        rows += [np.log(1.03 - offsets.max(axis=1)), np.log(self._weights + 1e-5), on_frame]
        rows += [ones * np.log(self._scale**2 / pieces.areas.sum())]
        rows += [ones * np.average(np.append(pieces.levels, 0), 0, np.append(pieces.lengths, 1))]
        rows += self._region_means(is_outside if prompt.box else on_frame)
        rows += [np.log(each + 0.003) for each in self._region_means(is_core)[1::2]]
        rows += self._colour_odds(is_core, is_outside | on_frame)
        return rows + self._colour_odds(~is_outside & ~on_frame, is_outside)

    def _compare_colours(self, colours: np.ndarray) -> list[np.ndarray]:
        """How like each of some pieces every piece is: loosely, closely, and close by."""
        ends = np.cumsum(np.sqrt(self.pieces.areas) * (0.3 + self.overlaps))
        chosen = ends.searchsorted((np.arange(_CENTRES) + 0.5) * (ends[-1] / _CENTRES))
        squares = _squared_distances(colours, colours[chosen])
        squares -= squares.min(axis=0)
        squares /= np.float32(np.median(squares[:, ::8]) + 1e-4)
        places = self.pieces.centres / self._scale
        tables = [-25 * squares, -200 * squares]
        tables.append(tables[0] - 25 * _squared_distances(places, places[chosen]))
        for table in tables:
            np.exp(np.maximum(table, -40, out=table), out=table)
            table /= table.sum(axis=0)
        return tables

    def _colour_odds(self, for_object: np.ndarray, against: np.ndarray) -> list[np.ndarray]:
        masses = np.array([for_object, against], np.float32) * self._weights
        totals, rows = masses.sum(axis=1, keepdims=True) + 1e-9, []
        for table in self._likeness:
            counts = masses @ table.T
            shares = np.vstack([counts / totals, counts[0] / (counts.sum(axis=0) + 1e-6)]) @ table
            rows += [*np.log(shares[:2] + 3e-4), shares[2]]
        return rows

    def _region_means(self, values: np.ndarray) -> list[np.ndarray]:
        masses = values * self.pieces.areas
        return [
            (np.bincount(regions, masses) / (np.bincount(regions, self.pieces.areas) + 1e-9))[
                regions
            ]
            for regions in self.pieces.regions
        ]

    def _around(self, values: np.ndarray) -> np.ndarray:
        sums = np.zeros_like(values)
        kernels.add_neighbours(self.pieces.edges, self._flows, values, sums)
        return sums


def _squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(centres, points)."""
    squares = -2 * centres @ points.T
    squares += np.einsum("ij,ij->i", points, points)
    squares += np.einsum("ij,ij->i", centres, centres)[:, np.newaxis]
    return np.maximum(squares, 0, out=squares)


def _logit(chances: np.ndarray) -> np.ndarray:
    return np.log((chances + 0.005) / (1.005 - chances))
