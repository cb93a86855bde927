"""Stochastic watersheds with 100 markers and 50 trials, and the contrast hierarchy."""

import diplib as dip
import higra as hg

import ncutws
from bench.harness import Case
from ncutws.contrast import contrast_hierarchy
from ncutws.stochastic import bagging_watershed, improved_watershed, stochastic_watershed


def cases(data):
    relief = ncutws.gradient(data.image)
    noise, lattice = float(relief.std()), "bcc" if data.is_volume else "hexagonal"

    def diplib(most_pixels, *options):
        peer = {"DIPlib": lambda: dip.StochasticWatershed(dip.Image(relief, None), 100, *options)}
        return peer if data.pixels <= most_pixels else {}

    def dynamics():
        grid = hg.get_4_adjacency_graph(relief.shape)
        weights = hg.weight_graph(grid, relief, hg.WeightFunction.max)
        return hg.watershed_hierarchy_by_dynamics(grid, weights)

    yield Case(
        "stochastic_watershed, closed form",
        lambda: stochastic_watershed(relief, 100),
        diplib(13e6, 0, 0, "exact"),
    )
    yield Case(
        "stochastic_watershed, 50 trials",
        lambda: stochastic_watershed(relief, 100, 50, 0),
        diplib(2e6, 50, 0, "poisson"),
    )
    yield Case(
        "improved_watershed",
        lambda: improved_watershed(relief, 100, 50, 0),
        diplib(2e6, 50, noise, lattice),
    )
    yield Case("bagging_watershed", lambda: bagging_watershed(relief, 0))
    yield Case(
        "contrast_hierarchy",
        lambda: contrast_hierarchy(relief),
        {"Higra": dynamics} if data.pixels <= 13e6 and not data.is_volume else {},
    )
