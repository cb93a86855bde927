"""The table of methods. The API, the command and the manual read it, and none imports a method.

To add a method, write a function from an image and a `Request` to a `Hierarchy`, and enter it.
"""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple


class Parameter(NamedTuple):
    """A value that only one method takes."""

    kind: Literal["positive", "not negative", "count", "index", "count or all", "text"]
    meaning: str


@dataclass(frozen=True)
class Method:
    """How a method builds its hierarchy, which options it takes, and which images it suits."""

    summary: str
    builder: str  # a function in this package
    density: str | None = None  # another, if its contour map is not the levels of its borders
    suits: Literal["any image", "2-D images", "grey and RGB pictures"] = "any image"
    otherwise: str | None = None  # the method that gets the images which it does not suit
    takes_detail: bool = False
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    runs_in_chunks: bool = False
    runs_on_gpu: bool = False  # its full-size steps do; any other method gets a copy on the host
    stops_by_parameters: bool = False  # with any of them, `n_regions` is an upper bound


_NCUT_PARAMETERS = {
    "sigma_i": Parameter("positive", "intensity scale of the weights"),
    "sigma_x": Parameter("positive", "distance scale of the weights"),
    "order": Parameter("count", "link basins up to this many borders apart"),
    "max_ncut": Parameter("not negative", "refuse cuts that cost more"),
    "max_depth": Parameter("index", "levels of recursion"),
    "min_size": Parameter("count", "pixels in the smallest region"),
    "max_nodes": Parameter("count or all", "nodes left before solving; all keeps every basin"),
    "sigma": Parameter("not negative", "smoothing of the gradient, in pixels"),
}
_BY_CONTRAST = "densities.hierarchy"

METHODS = {
    "default": Method(
        "fitted merging of basins: quick, and the best on photographs",
        "default.hierarchy",
        suits="grey and RGB pictures",
        otherwise="unfitted",
        takes_detail=True,
        runs_on_gpu=True,
    ),
    "deep": Method(
        "the default, with a pretrained network's sense of objects (the 'deep' extra)",
        "deep.hierarchy",
        suits="grey and RGB pictures",
        takes_detail=True,
        runs_on_gpu=True,
        parameters={
            "model": Parameter("text", "a folder with the network's files, in place of a download"),
            "device": Parameter("text", "where the network runs, such as cuda (default: cpu)"),
        },
    ),
    "unfitted": Method(
        "merging of basins by mean gradient; for volumes and any number of channels",
        "unfitted.hierarchy",
        takes_detail=True,
        runs_on_gpu=True,
        runs_in_chunks=True,
    ),
    "ncut": Method(
        "rainfalling watershed and recursive normalized cut",
        "ncut.hierarchy",
        parameters=_NCUT_PARAMETERS,
        stops_by_parameters=True,
    ),
    "superpixels": Method(
        "even pieces: as many as n_regions, or else 400",
        "superpixels.hierarchy",
        parameters={"compactness": Parameter("not negative", "more is rounder (default: 10)")},
    ),
    "gradient": Method(
        "morphological colour gradient", _BY_CONTRAST, "densities.morphological", "2-D images"
    ),
    "pb": Method("probability of boundary", _BY_CONTRAST, "densities.pb", "2-D images"),
    "gpb": Method(
        "globalized probability of boundary, with its oriented watershed (gPb-owt-ucm)",
        "densities.gpb_owt_ucm",
        "densities.gpb",
        "2-D images",
    ),
    "sw": Method("stochastic watershed", _BY_CONTRAST, "densities.sw"),
    "isw": Method("improved stochastic watershed", _BY_CONTRAST, "densities.isw"),
    "bsw": Method("bagging stochastic watershed", _BY_CONTRAST, "densities.bsw"),
    "sbsw": Method(
        "spectral bagging stochastic watershed", _BY_CONTRAST, "densities.sbsw", "2-D images"
    ),
}


@dataclass(frozen=True)
class Request:
    """What is asked of a method."""

    method: str = "default"
    n_regions: int | None = None
    detail: float | None = None
    rng: Any = None
    progress: bool = False
    parameters: Mapping[str, Any] = field(default_factory=dict)
    is_one_cut: bool = False  # then a method may stop at `n_regions`, or at its default level
    min_size: int | None = None  # of the cut

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in METHODS:
            known = ", ".join(map(repr, METHODS))
            raise ValueError(f"method must be one of {known}, not {self.method!r}")
        if self.detail is not None and not METHODS[self.method].takes_detail:
            raise ValueError(f"detail does not apply to the method {self.method!r}")
        for name in self.parameters.keys() - METHODS[self.method].parameters.keys():
            owners = [key for key, method in METHODS.items() if name in method.parameters]
            owner = f"the method {owners[0]!r}" if owners else "no method"
            raise TypeError(f"{name} is a parameter of {owner}")

    def with_min_size(self, min_size: int | None) -> "Request":
        """A method may keep to it by itself. Otherwise the cut does, and needs the whole tree."""
        if min_size is None:
            return self
        if "min_size" in METHODS[self.method].parameters:
            return replace(self, parameters={**self.parameters, "min_size": min_size})
        return replace(self, min_size=min_size, is_one_cut=False)

    def suited_to(self, ndim: int, channels: int) -> Method:
        method = METHODS[self.method]
        is_picture = ndim == 2 and channels in (1, 3)
        if method.suits == "any image" or is_picture or (method.suits, ndim) == ("2-D images", 2):
            return method
        if method.otherwise is None:
            raise ValueError(f"the method {self.method!r} takes {method.suits}, with 2 dimensions")
        return METHODS[method.otherwise]


def run(function: str, image: Any, request: Request) -> Any:
    """Call a function that the table names."""
    module, _, name = function.rpartition(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)(image, request)
