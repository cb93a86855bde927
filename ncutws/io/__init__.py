"""Reading images as people save them, and writing labels, tables and outlines."""

from ncutws._core.picture import Picture
from ncutws.graph import region_table
from ncutws.io._outlines import to_geojson, write_geojson
from ncutws.io._reading import read_image, read_picture
from ncutws.io._refusals import MAX_PIXELS, TooLargeError
from ncutws.io._table import write_table
from ncutws.io._viewer import to_html, write_html
from ncutws.io._writing import write_image, write_labels

__all__ = [
    "MAX_PIXELS",
    "Picture",
    "TooLargeError",
    "read_image",
    "read_picture",
    "region_table",
    "to_geojson",
    "to_html",
    "write_geojson",
    "write_html",
    "write_image",
    "write_labels",
    "write_table",
]
