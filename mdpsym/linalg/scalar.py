"""One-dimensional search. Importing `scipy.optimize` would add a quarter to a small analysis."""

from collections.abc import Callable

_GOLDEN = 0.381966011250105


def maximize(
    f: Callable[[float], float], known: dict[float, float], width: float, level: float = 0.0
) -> tuple[float, float]:
    """The (x, f(x)) of the peak beside the best `known` point, by parabolas and golden sections.

    Stops when the bracket is narrower than `width`, or its ends are within `level` of the peak.
    """
    points, earlier = dict(known), [float("inf")] * 2
    while True:
        xs = sorted(points)
        at = max(range(len(xs)), key=lambda i: points[xs[i]])
        a, b, c = xs[max(at - 1, 0)], xs[at], xs[min(at + 1, len(xs) - 1)]
        fall_a, fall_c = points[b] - points[a], points[b] - points[c]
        if c - a <= width or max(fall_a, fall_c) <= level:
            return b, points[b]
        far = a if b - a > c - b else c
        x = b + _GOLDEN * (far - b)
        curvature = (b - a) * fall_c + (c - b) * fall_a
        if curvature > 0 and c - a < earlier[-2] / 2:
            x = b + ((c - b) ** 2 * fall_a - (b - a) ** 2 * fall_c) / (2 * curvature)
            if abs(x - b) < width / 3:
                x = b + width / 3 * (1 if far > b else -1)
        earlier.append(c - a)
        points[x] = f(x)


def highest_hill(
    f: Callable[[float], float], scanned: dict[float, float], hills: int, resolution: float
) -> tuple[float, float]:
    """The (t, f(t)) of the highest of a scan's top few `hills`, with t known to the share `resolution`."""
    times = sorted(scanned)
    best = max(scanned.values())
    around = [times[max(i - 1, 0) : i + 2] for i in range(len(times))]
    tops = [(scanned[t], t, near) for t, near in zip(times, around, strict=True) if scanned[t] >= 0.8 * best]
    tops = sorted((top for top in tops if top[0] == max(map(scanned.__getitem__, top[2]))), reverse=True)
    found = [
        maximize(f, {t: scanned[t] for t in near}, resolution * near[-1], resolution**2 * best)
        for _, _, near in tops[:hills]
    ]
    return max(found, key=lambda hill: hill[1])
