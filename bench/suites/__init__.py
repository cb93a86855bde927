"""Each module has ``cases(data: Input)``, which yields the `Case`s that suit that input."""
