"""Policy: the description of an image, validation, threads, Numba, files and progress."""
