"""From an image to its regions. Each method is imported when it is first asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._checks import ChannelAxis, Seed, Spacing, check_choice, check_number
from ncutws._image import Image, ImageLike, as_image, frame_by_frame
from ncutws._threads import using_workers
from ncutws.cracks import seal_corners
from ncutws.features import gradient
from ncutws.hierarchy import Hierarchy, check_cut
from ncutws.intensity import standardize
from ncutws.methods import METHODS
from ncutws.slices import in_slices

_MERGING_METHODS = ("default", "unfitted")
# The densities differ in scale. These depths cut them near their best covering on BSDS500 train.
_DEPTHS = {"gradient": 0.15, "pb": 0.05, "sw": 0.5, "isw": 0.06, "bsw": 0.35, "sbsw": 0.06}


@frame_by_frame
def segment(
    image: ImageLike,
    n_regions: int | None = None,
    level: float | None = None,
    *,
    method: str = "default",
    detail: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> np.ndarray:
    """Split an image into connected regions.

    Parameters
    ----------
    image : (H, W[, C]) or (D, H, W[, C]) array, xarray, Pillow image or `io.Picture`
        Of any real type and range. Each frame of a time-lapse is segmented alone.
    n_regions : int, optional
        Exactly this many regions.
    level : float, optional
        In [0, 1]: borders no stronger than this are removed. With neither, the number of regions
        follows the image.
    method : str
        One of `ncutws.methods.METHODS`. The default is fitted to grey and RGB pictures, and
        hands volumes and other channel counts to "unfitted".
    detail : float, optional
        For the default and "unfitted" methods. 2 looks for structures half the size, and so on;
        the default method then takes longer, up to the image's own resolution.
    mask : array of bool, optional
        Pixels to segment. The others get 0, and may be NaN.
    channel_axis : int, None or "auto"
        By default what the image states, or else a last axis of up to 4. The last of 2 or 4 is
        alpha if it looks like a matte, and its fully transparent pixels lie outside the mask. A
        number makes every channel data, and None means no channels.
    spacing : sequence of float, optional
        Distance between pixels along each axis, where the image does not state it.
    rng : int or numpy.random.Generator, optional
        Seed of the methods that draw at random.
    workers : int, optional
        Threads to use; by default every core that the process may run on. It changes no result.
    progress : bool
        Show a progress bar on long work.

    Returns
    -------
    labels : int32 array
        Labels 1..n without gaps, and 0 outside the mask.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(0.3, 0.05, (96, 96))
    >>> image[24:72, 24:72] += 0.4
    >>> int(segment(image).max())
    2
    """
    check_cut(n_regions, level)
    with using_workers(workers):
        job = _Job(as_image(image, channel_axis, mask, spacing), method, detail, rng, progress)
        return job.hierarchy(n_regions, whole=level is not None).cut(n_regions, level)


def build_hierarchy(
    image: ImageLike,
    contours: ArrayLike | None = None,
    *,
    n_regions: int | None = None,
    method: str = "default",
    detail: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """The nested segmentations that `segment` picks one from.

    Parameters
    ----------
    image : (H, W[, C]) or (D, H, W[, C]) array
    contours : (H, W) or (D, H, W) array, optional
        Any edge map, thin or thick, to use in place of a method. A level is then the map's mean
        along a border, after scaling it to [0, 1] if it spans more.
    n_regions : int, optional
        The most regions that will be asked for. The default method works at a finer scale if its
        usual basins, some thousands, are fewer.
    method, detail, mask, channel_axis, spacing, rng, workers, progress
        As in `segment`.

    Returns
    -------
    tree : Hierarchy

    Examples
    --------
    >>> tree = build_hierarchy(np.random.default_rng(0).random((48, 64, 3)))
    >>> int(tree.cut(n_regions=5).max()), tree.ucm().shape
    (5, (97, 129))
    """
    check_cut(n_regions, None)
    with using_workers(workers):
        job = _Job(as_image(image, channel_axis, mask, spacing), method, detail, rng, progress)
        if contours is None:
            return job.hierarchy(n_regions)
        if method != "default" or detail is not None:
            raise ValueError("contours takes the place of a method: leave out method and detail")
        from ncutws.edge_maps import as_edge_map, edge_map_hierarchy

        return edge_map_hierarchy(standardize(job.image), as_edge_map(contours, job.image))


@frame_by_frame
def contour_map(
    image: ImageLike,
    *,
    method: str = "default",
    detail: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> np.ndarray:
    """How strongly a method sees a contour at each pixel.

    That is its density of contours where it has one, and otherwise the levels of its borders.
    The parameters are those of `segment`.

    Returns
    -------
    strengths : (H, W) or (D, H, W) float32 array, in [0, 1]

    Examples
    --------
    >>> contour_map(np.eye(32), method="pb").shape
    (32, 32)
    """
    with using_workers(workers):
        job = _Job(as_image(image, channel_axis, mask, spacing), method, detail, rng, progress)
        if method in (*_MERGING_METHODS, "ncut"):
            return job.hierarchy().contour_map()
        density, _ = job.density()
        return seal_corners(density / max(1, density.max()))


@frame_by_frame
def segment_ncut(
    image: ImageLike,
    *,
    sigma_i: float | None = None,
    sigma_x: float | None = None,
    order: int = 2,
    max_ncut: float | None = None,
    max_depth: int | None = None,
    min_size: int | None = None,
    n_regions: int | None = None,
    sigma: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    workers: int | None = None,
    progress: bool = False,
) -> np.ndarray:
    """Segment as De Bock, De Smet and Philips do: rainfall basins, then normalized cuts.

    Parameters
    ----------
    image : (H, W[, C]) or (D, H, W[, C]) array
    sigma_i, sigma_x, order, max_ncut, max_depth
        The paper's sigma_I, sigma_X, k, s and d. See `normalized_cut` for their defaults.
    min_size : int, optional
        Pixels in the smallest region. By default 0.4% of the image.
    n_regions : int, optional
        Stop at this many regions, if no other limit comes first.
    sigma : float, optional
        Smoothing of the gradient, in pixels. What exceeds 1 smooths the intensities too. By
        default 1, and more in proportion on images over 500 x 500 pixels.
    mask, channel_axis, spacing, workers, progress
        As in `segment`.

    Returns
    -------
    labels : int32 array
        Connected regions labelled 1..n, and 0 outside the mask.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(0.3, 0.05, (64, 64))
    >>> image[16:48, 16:48] += 0.4
    >>> int(segment_ncut(image, max_depth=1).max())
    2
    """
    from ncutws.ncut import check_options, normalized_cut
    from ncutws.ncut.basin_graph import basin_graph, usual_limit

    check_options(sigma_i, sigma_x, order, max_ncut, max_depth, min_size, n_regions)
    with using_workers(workers):
        graph = basin_graph(source := as_image(image, channel_axis, mask, spacing), sigma, sigma_i)
        if max_ncut is None and max_depth is None and n_regions is None:
            max_ncut = usual_limit(graph, source)
        tree = normalized_cut(
            graph,
            sigma_i=sigma_i,
            sigma_x=sigma_x,
            order=order,
            max_ncut=max_ncut,
            max_depth=max_depth,
            min_size=min_size,
            n_regions=n_regions,
            progress=progress,
        )
        return tree.cut()


@dataclass(frozen=True)
class _Job:
    image: Image
    method: str
    detail: float | None
    rng: Seed
    progress: bool

    def __post_init__(self) -> None:
        check_choice(self.method, "method", METHODS)
        if self.detail is not None:
            check_number(self.detail, "detail", 0.05, 1000)
            if self.method not in _MERGING_METHODS:
                raise ValueError(f"detail does not apply to the method {self.method!r}")

    @property
    def is_picture(self) -> bool:
        return len(self.image.shape) == 2 and self.image.channels in (1, 3)

    def hierarchy(self, n_regions: int | None = None, whole: bool = True) -> Hierarchy:
        """Unless it is wanted `whole`, it may end at `n_regions` or at the default level."""
        if self.image.shape[:-2] == (1,):  # one slice is a picture
            tree = self._of_only_slice().hierarchy(n_regions, whole)
            return Hierarchy(tree.basins[np.newaxis], tree.merges, tree.levels, tree.default_level)
        if self.method == "default" and self.is_picture:
            from ncutws.fitted import fitted_hierarchy

            return fitted_hierarchy(self.image, self.detail, n_regions, self.progress)
        if self.method in _MERGING_METHODS:
            from ncutws.unfitted import unfitted_hierarchy

            return unfitted_hierarchy(standardize(self.image), self.detail or 1)
        if self.method == "ncut":
            from ncutws.ncut.basin_graph import ncut_hierarchy

            return ncut_hierarchy(self.image, None if whole else n_regions or 0, self.progress)
        if self.method == "gpb":
            from ncutws.contours import gpb_owt_ucm

            return gpb_owt_ucm(self.image)
        from ncutws.contrast import contrast_hierarchy

        (density, plain_count), depth = self.density(), _DEPTHS[self.method]
        tree = contrast_hierarchy(density, mask=self.image.mask, default_level=depth)
        if plain_count:
            tree.default_level = float(np.append(0, tree.levels)[:-plain_count].max(initial=0))
        return tree

    def _of_only_slice(self) -> "_Job":
        pixels, mask, spacing = self.image.pixels, self.image.mask, self.image.spacing
        plane: dict[str, Any] = {
            "mask": None if mask is None else mask[0],
            "spacing": spacing and spacing[1:],
        }
        return replace(self, image=replace(self.image, pixels=pixels[0], **plane))

    def density(self) -> tuple[np.ndarray, int]:
        """A contour map that Franchi and Angulo compare, and how many plain contours it has.

        Random markers seldom fall into small objects, and often on both sides of a faint line
        through a wide ground. Where the relief leaves no doubt, such lines are sunk first.
        """
        from ncutws import contours, stochastic
        from ncutws.contrast import sink_faint_lines

        detectors = {
            "gradient": contours.morphological_gradient,
            "pb": contours.pb,
            "gpb": contours.gpb,
        }
        if self.method in detectors:
            return detectors[self.method](self.image), 0
        if self.method == "sbsw":
            sbsw = stochastic.spectral_bagging_watershed
            return sbsw(self.image, self.rng, progress=self.progress), 0
        watersheds: dict[str, Callable[..., np.ndarray]] = {
            "sw": stochastic.stochastic_watershed,
            "isw": stochastic.improved_watershed,
            "bsw": stochastic.bagging_watershed,
        }
        image = standardize(self.image)
        if not self.is_picture:
            image = replace(image, spacing=in_slices(image.spacing, 1))
        relief = contours.pb(image) if self.is_picture else gradient(image)
        plain_count = sink_faint_lines(relief, image.mask)
        options = {"rng": self.rng, "mask": image.mask, "progress": self.progress}
        return watersheds[self.method](relief, spacing=image.spacing, **options), plain_count
