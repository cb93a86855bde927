"""From an image to its regions. Each method is imported when it is first asked for."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import ChannelAxis, Seed, Spacing, check_number
from ncutws._core.device import is_on_device, on_either_device, on_host, to_host
from ncutws._core.grouping import relabel
from ncutws._core.image import Image, ImageLike, as_image, frame_by_frame
from ncutws._core.threads import using_workers
from ncutws.hierarchy import Hierarchy, check_cut, seal_corners
from ncutws.methods import METHODS, Request, run


@on_either_device("image", "mask")
@frame_by_frame
def segment(
    image: ImageLike,
    n_regions: int | None = None,
    level: float | None = None,
    *,
    method: str = "default",
    detail: float | None = None,
    min_size: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
    **parameters: Any,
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
    min_size : int, optional
        Pixels in the smallest region. A smaller one joins the neighbour across its weakest border.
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
    **parameters
        The method's own, such as those of `segment_ncut` for "ncut", which say where it stops and
        make `n_regions` an upper bound; `model` and `device` for "deep".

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
    check_cut(n_regions, level, min_size)
    request = Request(method, n_regions, detail, rng, progress, parameters, level is None)
    request = request.with_min_size(min_size)
    with using_workers(workers):
        tree = run_method(as_image(image, channel_axis, mask, spacing), request)
        return requested_cut(tree, request, level)


@on_either_device("image", "mask", "contours", "fragments", "features")
def build_hierarchy(
    image: ImageLike,
    contours: ArrayLike | None = None,
    *,
    fragments: ArrayLike | None = None,
    features: ArrayLike | None = None,
    n_regions: int | None = None,
    method: str = "default",
    detail: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
    **parameters: Any,
) -> Hierarchy:
    """The nested segmentations that `segment` picks one from.

    Parameters
    ----------
    image : (H, W[, C]) or (D, H, W[, C]) array
    contours : (H, W) or (D, H, W) array, optional
        Any edge map, thin or thick, or an image of bright membranes, to use in place of a method.
        A level is then how far a border stands above its two sides, after scaling the map to
        [0, 1] if it spans more.
    fragments : integer array, optional
        Your own finest regions, with any values. Those with 0 are left out. They merge by
        `contours` or `features`, or else by the image's gradient.
    features : ([d,] h, w[, C]) array, optional
        Any dense map that covers the image, at any resolution, to use in place of a method.
        Regions merge by the distance between their mean features. Channels may come first.
    n_regions : int, optional
        The most regions that will be asked for. The default method works at a finer scale if its
        usual basins, some thousands, are fewer.
    method, detail, mask, channel_axis, spacing, rng, workers, progress, **parameters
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
    request = Request(method, n_regions, detail, rng, progress, parameters)
    with using_workers(workers):
        source = as_image(image, channel_axis, mask, spacing)
        if contours is None and fragments is None and features is None:
            return run_method(source, request)
        if method != "default" or detail is not None:
            raise ValueError(
                "contours, fragments and features replace a method: leave out method and detail"
            )
        from ncutws.methods.edge_maps import as_basins, edge_map_hierarchy

        source = on_host(source)
        contours, fragments, features = map(to_host, (contours, fragments, features))
        if features is None:
            return edge_map_hierarchy(source, contours, fragments)
        if contours is not None:
            raise ValueError("pass contours or features, not both")
        from ncutws.methods.feature_maps import feature_map_hierarchy

        basins = None if fragments is None else as_basins(fragments, source)[0]
        return feature_map_hierarchy(source, features, basins)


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
    **parameters: Any,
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
    request = Request(method, None, detail, rng, progress, parameters)
    with using_workers(workers):
        source = as_image(image, channel_axis, mask, spacing)
        if (density := request.suited_to(len(source.shape), source.channels).density) is None:
            return run_method(source, request).contour_map()
        values = run(density, source, request).values
        return seal_corners(values / max(1, values.max()))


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
    max_nodes: int | None = 500,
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
    max_nodes : int or None
        Strongly linked basins are first contracted, down to about this many nodes. None solves on
        every basin, as the paper does.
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

    limits = {"max_ncut": max_ncut, "max_depth": max_depth, "min_size": min_size}
    weights = {
        "sigma_i": sigma_i,
        "sigma_x": sigma_x,
        "order": order,
        "sigma": sigma,
        "max_nodes": max_nodes,
    }
    usual = {"mask": mask, "channel_axis": channel_axis, "spacing": spacing, "workers": workers}
    options: dict[str, Any] = {**limits, **weights, **usual}
    return segment(image, n_regions, method="ncut", progress=progress, **options)


def run_method(image: Image, request: Request) -> Hierarchy:
    """The hierarchy of a validated image, by the method that the table names for it."""
    if request.detail is not None:
        check_number(request.detail, "detail", 0.05, 1000)
    if image.shape[:-2] != (1,):
        method = request.suited_to(len(image.shape), image.channels)
        return run(method.builder, image if method.runs_on_gpu else on_host(image), request)
    # A volume of one slice is a picture.
    mask, spacing = (
        None if image.mask is None else image.mask[0],
        image.spacing and image.spacing[1:],
    )
    tree = run_method(replace(image, pixels=image.pixels[0], mask=mask, spacing=spacing), request)
    return Hierarchy(tree.basins[np.newaxis], tree.merges, tree.levels, tree.default_level)


def requested_cut(tree: Hierarchy, request: Request, level: float | None) -> np.ndarray:
    """The labels, written over the basins of a tree that is not needed again."""
    labels = tree.basins.view()
    if not is_on_device(labels):
        labels.setflags(write=True)
    has_stopped = request.parameters and METHODS[request.method].stops_by_parameters
    n_regions = None if has_stopped else request.n_regions
    table = tree.label_table(n_regions, level, request.min_size)
    return relabel(labels, table, out=labels)
