# Filters over neighbourhoods, as sums and extremes of shifted slices of the padded input.

def _per_axis(value, count):
    values = [value] * count if isinstance(value, str) or not iterable(value) else _listed(value)
    if len(values) != count:
        raise ValueError(f"one value, or one for each of {count} axes, is needed")
    return [int(own) if isinstance(own, integer) else own for own in values]

def _extended(a, lengths, origins, mode, cval):
    # The input with all that windows of these lengths reach beyond its edges.
    widths = [(n // 2 + origin, (n - 1) // 2 - origin) for n, origin in zip(lengths, _per_axis(origins, a.ndim))]
    if min([min(pair) for pair in widths]) < 0:
        raise ValueError("an origin lies outside its window, or a window is empty")
    modes = {"reflect": "symmetric", "grid-mirror": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap", "grid-wrap": "wrap", "constant": "constant", "grid-constant": "constant"}
    return pad(a, widths, modes[mode], constant_values=cval)

def _neighbours(a, footprint, origins, mode, cval):
    # A shifted view for each place of the footprint that is not zero.
    if footprint.ndim != a.ndim:
        raise ValueError(f"the window must have {a.ndim} axes")
    padded = _extended(a, footprint.shape, origins, mode, cval)
    return [padded[tuple([slice(start, start + n) for start, n in zip(corner, a.shape)])] for corner in argwhere(footprint).tolist()]

def _folded(function, terms):
    # In pairs, which keeps the expression shallow.
    if len(terms) == 1:
        return terms[0].copy()
    return function(_folded(function, terms[:len(terms) // 2]), _folded(function, terms[len(terms) // 2:]))

def _delivered(result, a, output):
    # `output` is a dtype or an array. As in SciPy, integers drop their fractions and wrap.
    dtype = a.dtype if output is None else output.dtype if isinstance(output, ndarray) else np.dtype(output)
    if dtype.kind == "b" and result.dtype.kind == "f":
        result = trunc(result) % 256
    if dtype.kind in "iu" and result.dtype != dtype:
        result = result.astype(int64).view(uint64) & (1 << 8 * dtype.itemsize) - 1
        result = result.astype(f"u{dtype.itemsize}").view(dtype)
    if not isinstance(output, ndarray):
        return result.astype(dtype)
    output[...] = result
    return output

def _lined(values, axis, rank):
    return reshape(values, [-1 if at == _axis(axis, rank) else 1 for at in range(rank)])

def _on_axis(value, axis, rank):
    return [value if at == _axis(axis, rank) else 0 for at in range(rank)]

def correlate(input, weights, output=None, mode='reflect', cval=0.0, origin=0):
    a, weights = _real(asarray(input)), _real(asarray(weights)).astype(float64)
    taps = weights[weights != 0].tolist()
    shifted = _neighbours(a.astype(float64), weights, origin, mode, cval)
    # The terms are added in SciPy's order, which decides on which side of an integer a sum falls.
    terms = [view * tap for view, tap in zip(shifted, taps)] or [zeros(a.shape)]
    return _delivered(sum(terms[1:], terms[0]), a, output)

def convolve(input, weights, output=None, mode='reflect', cval=0.0, origin=0):
    weights = flip(weights)
    origins = [-own - 1 + n % 2 for own, n in zip(_per_axis(origin, weights.ndim), weights.shape)]
    return correlate(input, weights, output, mode, cval, origins)

def correlate1d(input, weights, axis=-1, output=None, mode='reflect', cval=0.0, origin=0):
    a, weights = _real(asarray(input)), _real(asarray(weights)).astype(float64)
    taps, n = weights.tolist(), len(weights)
    views = _neighbours(a.astype(float64), _lined(ones(n), axis, a.ndim), _on_axis(origin, axis, a.ndim), mode, cval)
    is_even, is_odd = taps == taps[::-1], taps[:n // 2] == [-tap for tap in taps[:n // 2:-1]]
    if n % 2 and (is_even or is_odd):
        pair = add if is_even else subtract
        terms = [views[n // 2] * taps[n // 2]] + [pair(views[k], views[-1 - k]) * taps[k] for k in range(n // 2)]
    else:
        terms = [views[k] * taps[k] for k in range(-1, n - 1)]
    return _delivered(sum(terms[1:], terms[0]), a, output)

def convolve1d(input, weights, axis=-1, output=None, mode='reflect', cval=0.0, origin=0):
    return correlate1d(input, flip(weights), axis, output, mode, cval, -origin - 1 + len(weights) % 2)

def gaussian_filter1d(input, sigma, axis=-1, order=0, output=None, mode='reflect', cval=0.0, truncate=4.0, *, radius=None):
    radius = int(truncate * float(sigma) + 0.5) if radius is None else radius
    x = arange(-radius, radius + 1)
    bell = exp(-0.5 / (sigma * sigma) * x ** 2)
    # A derivative of the bell is a polynomial times the bell.
    factor = ones(1)
    for _ in range(order):
        factor = polyadd(polyder(factor), np.convolve(factor, [-1 / sigma ** 2, 0]))
    return correlate1d(input, (polyval(factor, x) * (bell / bell.sum()))[::-1], axis, output, mode, cval)

def _separably(step, input, output, axes, *settings):
    # `step` gets the values so far, an axis, the dtype for its result and that axis's settings.
    a = result = asarray(input)
    axes = _axes(axes, a.ndim)
    dtype = a.dtype if output is None else output.dtype if isinstance(output, ndarray) else output
    # SciPy keeps a whole byte in each bool from step to step.
    dtype = uint8 if np.dtype(dtype) == bool else dtype
    for axis, *own in zip(axes, *[_per_axis(setting, len(axes)) for setting in settings]):
        result = step(result, axis, dtype, *own)
    return _delivered(result, a, output)

def gaussian_filter(input, sigma, order=0, output=None, mode='reflect', cval=0.0, truncate=4.0, *, radius=None, axes=None):
    def step(a, axis, dtype, sigma, order, mode, radius):
        return gaussian_filter1d(a, sigma, axis, order, dtype, mode, cval, truncate, radius=radius) if sigma > 1e-15 else a
    return _separably(step, input, output, axes, sigma, order, mode, radius)

def uniform_filter1d(input, size, axis=-1, output=None, mode='reflect', cval=0.0, origin=0):
    a = _real(asarray(input))
    views = _neighbours(a.astype(float64), _lined(ones(size), axis, a.ndim), _on_axis(origin, axis, a.ndim), mode, cval)
    return _delivered(sum(views[1:], views[0]) / size, a, output)

def uniform_filter(input, size=3, output=None, mode='reflect', cval=0.0, origin=0, *, axes=None):
    def step(a, axis, dtype, size, mode, origin):
        return uniform_filter1d(a, size, axis, dtype, mode, cval, origin) if size > 1 else a
    return _separably(step, input, output, axes, size, mode, origin)

def _extreme_filter(function, input, size, footprint, output, mode, cval, origin, axes):
    def step(a, axis, dtype, size, mode, origin):
        return _folded(function, _neighbours(a, _lined(ones(size), axis, a.ndim), _on_axis(origin, axis, a.ndim), mode, cval))
    if footprint is None:
        return _separably(step, input, output, axes, size, mode, origin)
    if axes is not None:
        raise ValueError("axes= goes with size=, not with footprint=")
    a = asarray(input)
    return _delivered(_folded(function, _neighbours(a, asarray(footprint), origin, mode, cval)), a, output)

def minimum_filter(input, size=None, footprint=None, output=None, mode='reflect', cval=0.0, origin=0, *, axes=None):
    return _extreme_filter(np.minimum, input, size, footprint, output, mode, cval, origin, axes)

def maximum_filter(input, size=None, footprint=None, output=None, mode='reflect', cval=0.0, origin=0, *, axes=None):
    return _extreme_filter(np.maximum, input, size, footprint, output, mode, cval, origin, axes)

def minimum_filter1d(input, size, axis=-1, output=None, mode='reflect', cval=0.0, origin=0):
    return minimum_filter(input, size, None, output, mode, cval, origin, axes=axis)

def maximum_filter1d(input, size, axis=-1, output=None, mode='reflect', cval=0.0, origin=0):
    return maximum_filter(input, size, None, output, mode, cval, origin, axes=axis)

def _middle(values):
    # Batcher's network of exchanges. Only those that lead to the middle value are ever computed.
    n, span = len(values), 1
    while span < n:
        gap = span
        while gap:
            for start in range(gap % span, n - gap, 2 * gap):
                for low in range(start, min(start + gap, n - gap)):
                    if low // (2 * span) == (low + gap) // (2 * span):
                        pair = values[low], values[low + gap]
                        values[low], values[low + gap] = fmin(*pair), np.maximum(*pair)
            gap //= 2
        span *= 2
    return values[n // 2]

def median_filter(input, size=None, footprint=None, output=None, mode='reflect', cval=0.0, origin=0):
    a = asarray(input)
    views = _neighbours(a, ones(_per_axis(size, a.ndim)) if footprint is None else asarray(footprint), origin, mode, cval)
    return _delivered(_middle(views) if len(views) < 16 else sort(stack(views, -1))[..., len(views) // 2], a, output)

def _stacked(a, size, footprint, origin, mode, cval):
    # The values of each element's window, along a new last axis.
    return stack(_neighbours(a, ones(_per_axis(size, a.ndim)) if footprint is None else asarray(footprint), origin, mode, cval), -1)

def rank_filter(input, rank, size=None, footprint=None, output=None, mode='reflect', cval=0.0, origin=0):
    a = asarray(input)
    return _delivered(sort(_stacked(a, size, footprint, origin, mode, cval))[..., rank], a, output)

def percentile_filter(input, percentile, size=None, footprint=None, output=None, mode='reflect', cval=0.0, origin=0):
    if not -100 <= percentile <= 100:
        raise ValueError("a percentile is from -100 to 100")
    count = math.prod(_per_axis(size, ndim(input))) if footprint is None else int(count_nonzero(footprint))
    rank = min(int(count * (percentile + 100 * (percentile < 0)) / 100), count - 1)
    return rank_filter(input, rank, size, footprint, output, mode, cval, origin)

def generic_filter(input, function, size=None, footprint=None, output=None, mode='reflect', cval=0.0, origin=0, extra_arguments=()):
    a = asarray(input)
    windows = _stacked(a.astype(float64), size, footprint, origin, mode, cval)
    return _delivered(apply_along_axis(lambda values: float(function(values, *extra_arguments)), -1, windows), a, output)

def grey_erosion(input, size=None, footprint=None, *, output=None, mode='reflect', cval=0.0):
    return minimum_filter(input, size, footprint, output, mode, cval)

def grey_dilation(input, size=None, footprint=None, *, output=None, mode='reflect', cval=0.0):
    lengths = _per_axis(size, ndim(input)) if footprint is None else shape(footprint)
    return maximum_filter(input, size, None if footprint is None else flip(footprint), output, mode, cval, [n % 2 - 1 for n in lengths])

def grey_opening(input, size=None, footprint=None, *, mode='reflect', cval=0.0):
    return grey_dilation(grey_erosion(input, size, footprint, mode=mode, cval=cval), size, footprint, mode=mode, cval=cval)

def grey_closing(input, size=None, footprint=None, *, mode='reflect', cval=0.0):
    return grey_erosion(grey_dilation(input, size, footprint, mode=mode, cval=cval), size, footprint, mode=mode, cval=cval)

def _gaussian_derivatives(input, sigma, order, mode, cval, truncate):
    # One along each axis.
    return [gaussian_filter(input, sigma, _on_axis(order, axis, ndim(input)), None, own, cval, truncate) for axis, own in enumerate(_per_axis(mode, ndim(input)))]

def gaussian_laplace(input, sigma, *, mode='reflect', cval=0.0, truncate=4.0):
    return _folded(add, _gaussian_derivatives(input, sigma, 2, mode, cval, truncate))

def gaussian_gradient_magnitude(input, sigma, *, mode='reflect', cval=0.0, truncate=4.0):
    squares = [slope * slope for slope in _gaussian_derivatives(input, sigma, 1, mode, cval, truncate)]
    return _delivered(sqrt(_folded(add, squares)), squares[0], None)

def _edges(smoothing, input, axis, output, mode, cval):
    # A difference along one axis, and `smoothing` along the others.
    axis = _axis(axis, ndim(input))
    axes, modes = [axis] + [at for at in range(ndim(input)) if at != axis], _per_axis(mode, ndim(input))
    def step(a, at, dtype):
        return correlate1d(a, [-1, 0, 1] if at == axis else smoothing, at, dtype, modes[at], cval)
    return _separably(step, input, output, axes)

def sobel(input, axis=-1, output=None, mode='reflect', cval=0.0):
    return _edges([1, 2, 1], input, axis, output, mode, cval)

def prewitt(input, axis=-1, output=None, mode='reflect', cval=0.0):
    return _edges([1, 1, 1], input, axis, output, mode, cval)

def laplace(input, output=None, mode='reflect', cval=0.0):
    a = asarray(input)
    dtype = output.dtype if isinstance(output, ndarray) else output
    terms = [correlate1d(a, [1, -2, 1], axis, dtype, own, cval) for axis, own in enumerate(_per_axis(mode, a.ndim))]
    return _delivered(sum(terms[1:], terms[0]), a, output)

def generate_binary_structure(rank, connectivity):
    return np.abs(indices([3] * rank) - 1).sum(0) <= max(connectivity, 1)

def _morphed(function, input, structure, iterations, mask, border_value, origin):
    a = asarray(input) != 0
    structure = generate_binary_structure(a.ndim, 1) if structure is None else asarray(structure)
    origin = _per_axis(origin, a.ndim)
    if function is logical_or:
        structure, origin = flip(structure), [-own - 1 + n % 2 for own, n in zip(origin, structure.shape)]
    while True:
        new = _folded(function, _neighbours(a, structure, origin, "constant", border_value != 0) or [full(a.shape, function is logical_and)])
        new = new if mask is None else where(mask, new, a)
        iterations -= 1
        if iterations == 0 or (iterations < 0 and array_equal(new, a)):
            return new
        a = new

def binary_erosion(input, structure=None, iterations=1, mask=None, *, border_value=0, origin=0):
    return _morphed(logical_and, input, structure, iterations, mask, border_value, origin)

def binary_dilation(input, structure=None, iterations=1, mask=None, *, border_value=0, origin=0):
    return _morphed(logical_or, input, structure, iterations, mask, border_value, origin)

def binary_opening(input, structure=None, iterations=1, *, origin=0, mask=None, border_value=0):
    eroded = _morphed(logical_and, input, structure, iterations, mask, border_value, origin)
    return _morphed(logical_or, eroded, structure, iterations, mask, border_value, origin)

def binary_closing(input, structure=None, iterations=1, *, origin=0, mask=None, border_value=0):
    dilated = _morphed(logical_or, input, structure, iterations, mask, border_value, origin)
    return _morphed(logical_and, dilated, structure, iterations, mask, border_value, origin)

def binary_propagation(input, structure=None, mask=None, *, border_value=0, origin=0):
    return _morphed(logical_or, input, structure, 0, mask, border_value, origin)

def binary_fill_holes(input, structure=None, *, origin=0):
    is_empty = asarray(input) == 0
    return ~binary_propagation(zeros_like(is_empty), structure, is_empty, border_value=1, origin=origin)

def label(input, structure=None):
    mask = asarray(input) != 0
    structure = generate_binary_structure(mask.ndim, 1) if structure is None else asarray(structure) != 0
    if structure.shape != (3,) * mask.ndim or not array_equal(structure, flip(structure)):
        raise ValueError("the structure must be symmetric, with a length of 3 on each axis")
    structure[(1,) * mask.ndim] = True
    # Each element points to an earlier one of its region, until all point to the first.
    places = arange(mask.size).reshape(mask.shape)
    parents = places.flatten()
    while True:
        roots = where(mask, parents.reshape(mask.shape), mask.size)
        least = _folded(np.minimum, _neighbours(roots, structure, 0, "constant", mask.size))
        joins = mask & (least < roots)
        if not joins.any():
            break
        parents[roots[joins]] = least[joins]
        while not array_equal(parents[parents], parents):
            parents = parents[parents]
    numbers = cumsum(mask & (roots == places))
    return where(mask, numbers[parents].reshape(mask.shape), 0).astype(int32), int(numbers[-1])

def _spline_coefficients(a):
    # For a cubic spline along the last axis: a recursive filter each way, over mirrored ends that
    # are long enough for its start to be forgotten.
    pole, margin = math.sqrt(3) - 2, 32
    a = pad(a, {-1: margin}, "reflect")
    return _recur(a, [1 - pole, 0, 1, -pole], 1, 0, "both")[0][..., margin:-margin]

def zoom(input, zoom, output=None, order=3, mode='constant', cval=0.0, prefilter=True):
    a = _real(asarray(input))
    if order not in (0, 1, 3) or mode not in ("constant", "mirror") + ("nearest", "reflect") * (order < 3):
        raise ValueError("the order must be 0, 1 or 3, and the mode 'constant' or 'mirror', or below 3 'nearest' or 'reflect'")
    if prefilter and np.all(equal(_per_axis(zoom, a.ndim), 1)):
        return _delivered(a.copy(), a, output)
    result, is_outside = a.astype(float64), False
    for axis, (n, factor) in enumerate(zip(a.shape, _per_axis(zoom, a.ndim))):
        count = round(n * factor)
        at = arange(count) * ((n - 1) / (count - 1) if count > 1 else 1.0)
        is_outside = is_outside | _lined(at > n - 1, axis, a.ndim)
        t, lanes = at % 1, moveaxis(result, axis, -1)
        weights = {
            0: [0 * t, t < 0.5, t >= 0.5],
            1: [0 * t, 1 - t, t],
            3: [(1 - t) ** 3 / 6, (t * t * (t - 2) * 3 + 4) / 6, ((1 - t) ** 2 * (-1 - t) * 3 + 4) / 6, t ** 3 / 6],
        }[order]
        lanes = pad(_spline_coefficients(lanes) if order == 3 and prefilter else lanes, {-1: (1, 2)}, "reflect")
        terms = [take(lanes, at.astype(int) + k, -1) * weight for k, weight in enumerate(weights) if order == 3 or k]
        result = moveaxis(where(t < 0.5, *terms) if order == 0 else sum(terms), -1, axis)
    if mode == "constant":
        result = where(is_outside, cval, result)
    dtype = a.dtype if output is None else result_type(output)
    if dtype.kind in "iu":
        result = clip(trunc(result + copysign(0.5, result)), iinfo(dtype).min, iinfo(dtype).max)
    return _delivered(result, a, output)
