"""Stochastic watersheds with 100 markers, and the contrast hierarchy."""

import functools

import diplib as dip
import higra as hg

import ncutws
from bench.harness import Case
from ncutws import stochastic
from ncutws.contrast import contrast_hierarchy

SMALL = 500_000  # pixels; above this, the slowest calls and peers are left out


def cases(data):
    relief, small, usual = (
        ncutws.gradient(data.image),
        data.pixels < SMALL,
        data.image.dtype == "u1",
    )
    if not usual:  # a relief of the image's own type
        top = 65535 if data.image.dtype == "u2" else 1
        relief = (relief * (top / (relief.max() or 1))).astype(data.image.dtype)
    noise, lattice = float(relief.std()), "bcc" if data.is_volume else "hexagonal"

    def diplib(*options):
        peer = {"DIPlib": lambda: dip.StochasticWatershed(dip.Image(relief, None), 100, *options)}
        return peer if small else {}

    def dynamics():
        grid = hg.get_4_adjacency_graph(relief.shape)
        weights = hg.weight_graph(grid, relief, hg.WeightFunction.max)
        return hg.watershed_hierarchy_by_dynamics(grid, weights)

    plain = functools.partial(stochastic.stochastic_watershed, relief, 100)
    yield Case("stochastic_watershed, closed form", plain, diplib(0, 0, "exact"))
    yield Case("stochastic_watershed, 50 trials", lambda: plain(50, 0), diplib(50, 0, "poisson"))
    yield Case("stochastic_watershed, discs", lambda: plain(50, 0, radius=(2, 10)))
    peers = {"Higra": dynamics} if small and not data.is_volume else {}
    yield Case("contrast_hierarchy", lambda: contrast_hierarchy(relief), peers)
    if not (small or usual):  # the rest convert the relief at once
        return
    trials = 50 if small else 4
    yield Case(
        f"improved_watershed, {trials} trials",
        lambda: stochastic.improved_watershed(relief, 100, trials, 0),
        diplib(trials, noise, lattice),
    )
    yield Case("bagging_watershed", lambda: stochastic.bagging_watershed(relief, 0))
    if small and not data.is_volume:
        spectral = stochastic.spectral_bagging_watershed
        yield Case(spectral.__name__, lambda: spectral(data.image, 0))
