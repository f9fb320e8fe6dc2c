# The peaks of a signal, with their prominences and widths.

def _is_within(values, bounds, peaks):
    # `bounds` is a least value, or a least and a greatest. Each may be an array with a value for each sample.
    is_kept = ones(len(peaks), bool)
    for bound, holds in zip(bounds if isinstance(bounds, (tuple, list)) else [bounds], [greater_equal, less_equal]):
        if bound is not None:
            is_kept = is_kept & holds(values, bound[peaks] if ndim(bound) else bound)
    return is_kept

def _are_apart(peaks, heights, distance):
    # From the highest down, each peak that is left removes those that are too near.
    if distance < 1:
        raise ValueError("distance must be 1 or more")
    starts, ends = searchsorted(peaks, peaks - distance, "right").tolist(), searchsorted(peaks, peaks + distance).tolist()
    is_kept = [True] * len(peaks)
    for at in argsort(heights).tolist()[::-1]:
        if is_kept[at]:
            is_kept[starts[at]:ends[at]] = [other == at for other in range(starts[at], ends[at])]
    return array(is_kept, bool)

def _left_bases(x):
    # For each sample, the place of the lowest one since the last that is higher.
    bases, higher = zeros(len(x), int), []
    for at, value in enumerate(x):
        base = at
        while higher and x[higher[-1]] <= value:
            other = bases[higher.pop()]
            base = other if x[other] < x[base] else base
        bases[at] = base
        higher.append(at)
    return bases

def _crossings(x, peaks, bases, levels, step):
    # Where the signal falls to each peak's level, on its way to that peak's base.
    places = []
    for at, base, level in zip(peaks.tolist(), bases.tolist(), levels.tolist()):
        while at != base and level < x[at]:
            at += step
        places.append(at - step * (level - x[at]) / (x[at - step] - x[at]) if x[at] < level else at)
    return array(places, float64)

def find_peaks(x, height=None, threshold=None, distance=None, prominence=None, width=None, *, rel_height=0.5):
    x = asarray(x, float64)
    if x.ndim != 1:
        raise ValueError("x must have one axis")
    # A peak is the middle of a run of equal samples that has lower ones on both sides.
    changes = flatnonzero(x[1:] != x[:-1])
    first, last = changes[:-1] + 1, changes[1:]
    found = {"peaks": ((first + last) // 2)[(x[first - 1] < x[first]) & (x[last + 1] < x[last])]}

    def keep(is_kept):
        found.update({name: values[is_kept] for name, values in found.items()})
        return found["peaks"]

    peaks = found["peaks"]
    if height is not None:
        found["peak_heights"] = x[peaks]
        peaks = keep(_is_within(x[peaks], height, peaks))
    if threshold is not None:
        left, right = found["left_thresholds"], found["right_thresholds"] = x[peaks] - x[peaks - 1], x[peaks] - x[peaks + 1]
        peaks = keep(_is_within(left, threshold, peaks) & _is_within(right, threshold, peaks))
    if distance is not None:
        peaks = keep(_are_apart(peaks, x[peaks], distance))
    if prominence is not None or width is not None:
        left, right = _left_bases(x)[peaks], len(x) - 1 - _left_bases(x[::-1])[::-1][peaks]
        found.update(prominences=x[peaks] - maximum(x[left], x[right]), left_bases=left, right_bases=right)
        peaks = keep(_is_within(found["prominences"], prominence, peaks))
    if width is not None:
        levels = x[peaks] - found["prominences"] * rel_height
        left, right = _crossings(x, peaks, found["left_bases"], levels, -1), _crossings(x, peaks, found["right_bases"], levels, 1)
        found.update(widths=right - left, width_heights=levels, left_ips=left, right_ips=right)
        keep(_is_within(right - left, width, peaks))
    return found.pop("peaks"), found
