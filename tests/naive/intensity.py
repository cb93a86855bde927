import numpy as np

from ncutws.features._kernels.outliers import BODY, PEAK, SPECK


def judge(planes, mask, at, low, high):
    """An outlier's kind, and the mean of its unlike neighbours."""
    z, y, x = at
    rows, columns = np.indices(planes.shape[1:])
    distance = np.maximum(abs(rows - y), abs(columns - x))
    window = (distance <= 2) & (True if mask is None else mask[z])
    excess = planes[z] - high if planes[at] > high else low - planes[z]
    alike = window & (excess >= excess[y, x] / 4)
    unlike = planes[z][window & ~alike & (distance == 1)].clip(low, high)
    stand_in = unlike.mean() if len(unlike) else 0
    if len(unlike) and alike.sum() / window.sum() <= 6 / 25:
        return SPECK, stand_in
    first_highest = np.where(window, excess, -np.inf).argmax()
    return PEAK if first_highest == y * planes.shape[2] + x else BODY, stand_in
