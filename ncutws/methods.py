"""The names of the methods. The command lists them without importing any."""

METHODS = {
    "default": "fitted merging of basins: quick, and the best on photographs",
    "unfitted": "merging of basins by mean gradient; for volumes and any number of channels",
    "ncut": "rainfalling watershed and recursive normalized cut",
    "gradient": "morphological colour gradient",
    "pb": "probability of boundary",
    "gpb": "globalized probability of boundary, with its oriented watershed (gPb-owt-ucm)",
    "sw": "stochastic watershed",
    "isw": "improved stochastic watershed",
    "bsw": "bagging stochastic watershed",
    "sbsw": "spectral bagging stochastic watershed",
}
