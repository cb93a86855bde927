"""Units of length and time, as ImageJ, OME-TIFF and OME-Zarr spell them."""

_PREFIXES = {"pico": -12, "nano": -9, "micro": -6, "milli": -3, "centi": -2, "deci": -1, "": 0}
_PREFIXES |= {"hecto": 2, "kilo": 3, "femto": -15}
_SYMBOLS = dict(zip("pnµmcd hkf", _PREFIXES, strict=True))

_METRES = {f"{prefix}meter": 10.0**power for prefix, power in _PREFIXES.items()}
_METRES |= {"angstrom": 1e-10, "inch": 0.0254, "foot": 0.3048, "yard": 0.9144, "mile": 1609.344}
_TIMES = {f"{prefix}second" for prefix in _PREFIXES} | {"minute", "hour", "day"}

_ALIASES = {f"{symbol.strip()}m": f"{prefix}meter" for symbol, prefix in _SYMBOLS.items()}
_ALIASES |= {f"{symbol.strip()}s": f"{prefix}second" for symbol, prefix in _SYMBOLS.items()}
_ALIASES |= dict.fromkeys(("um", "\u03bcm", "micron"), "micrometer")
_ALIASES |= dict.fromkeys(("\u00c5", "\u212b", "A"), "angstrom")
_ALIASES |= {"in": "inch", "ft": "foot", "yd": "yard", "mi": "mile"}
_ALIASES |= {"sec": "second", "msec": "millisecond", "min": "minute", "h": "hour", "hr": "hour"}


def full_name(unit: str | None) -> str | None:
    """The name that OME-Zarr has for a unit, if it has one."""
    name = _ALIASES.get(unit or "") or (unit or "").lower().replace("metre", "meter")
    name = _ALIASES.get(name.removesuffix("s"), name.removesuffix("s"))
    return name if name in _METRES or name in _TIMES else None


def converted(length: float, unit: str | None, target: str | None) -> float | None:
    """A length in another unit, or None if the two cannot be compared."""
    if unit == target:
        return length
    source, goal = (_METRES.get(full_name(each) or "") for each in (unit, target))
    return float(f"{length * source / goal:.15g}") if source and goal else None
