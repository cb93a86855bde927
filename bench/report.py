"""Tables from the rows that `bench.speed` measures and saves."""

import collections
import json

REGRESSION = 1.25  # times slower or larger
LEAD = 2  # times faster than the fastest peer


def duration(elapsed):
    return f"{elapsed:.3g} s" if elapsed >= 0.9995 else f"{1000 * elapsed:.3g} ms"


def table_row(row):
    ours = row["seconds"]
    peers = sorted(row["peers"].items(), key=lambda item: item[1])
    ratios = [f"{theirs / ours:.1f}x {name} ({duration(theirs)})" for name, theirs in peers]
    cells = (
        row["case"],
        row["input"],
        duration(ours),
        f"{row['pixels'] / ours / 1e6:.3g}",
        f"{row['bytes'] / row['pixels']:.1f}",
        f"{row['first_call']:.1f} s",
        "; ".join(ratios) or f"as long as {ours / row['copy']:.0f} copies",
    )
    return f"| {' | '.join(cells)} |"


def compare(before_path, after_path):
    """Print how each row changed, the worst first, and return whether any regressed."""
    before, after = (
        {(row["case"], row["input"]): row for row in json.loads(path.read_text())}
        for path in (before_path, after_path)
    )
    changes = [
        (*(after[key][figure] / before[key][figure] for figure in ("seconds", "bytes")), key)
        for key in before.keys() & after.keys()
    ]
    for slower, larger, key in sorted(changes, reverse=True):
        verdict = "REGRESSION" if max(slower, larger) > REGRESSION else ""
        print(f"{slower:6.2f}x time {larger:6.2f}x memory  {': '.join(key)}  {verdict}")
    for key in sorted(before.keys() ^ after.keys()):
        print(f"only in {before_path if key in before else after_path}: {': '.join(key)}")
    return any(max(slower, larger) > REGRESSION for slower, larger, _ in changes)


def lead(row):
    """How many times longer the fastest peer takes."""
    return min(row["peers"].values()) / row["seconds"]


def summarise(paths):
    """Print each call's range over the inputs of one size, and the input where it leads least."""
    groups = collections.defaultdict(list)
    for row in (row for path in paths for row in json.loads(path.read_text())):
        size = float(f"{row['pixels'] / 1e6:.2g}"), row["input"].startswith("volume")
        groups[row["case"], size].append(row)
    print("| call | size | inputs | time | peak bytes a pixel | lead | least on | |")
    print("|---" * 8 + "|")
    for (case, (megapixels, is_volume)), rows in sorted(groups.items()):
        times = [row["seconds"] for row in rows]
        cells = [
            case,
            f"{megapixels:g} M{'V' if is_volume else 'P'}",
            str(len(rows)),
            f"{duration(min(times))} to {duration(max(times))}",
            f"{max(row['bytes'] / row['pixels'] for row in rows):.0f}",
        ]
        if raced := sorted((row for row in rows if row["peers"]), key=lead):
            worst = raced[0]
            peer = min(worst["peers"], key=worst["peers"].get)
            cells += [
                f"{lead(worst):.1f}x to {lead(raced[-1]):.1f}x",
                f"{worst['input'].split(',')[0]}, beside {peer}",
                "SHORT" if lead(worst) < LEAD else "",
            ]
        print(f"| {' | '.join(cells)} |")
