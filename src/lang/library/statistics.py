# Reductions with their rarer parameters, histograms, differences and products.

def sum(a, axis=None, dtype=None, out=None, keepdims=False, initial=0, where=True):
    return add.reduce(a, axis, dtype, keepdims=keepdims, initial=initial, where=where, out=out)

def prod(a, axis=None, dtype=None, out=None, keepdims=False, initial=1, where=True):
    return multiply.reduce(a, axis, dtype, keepdims=keepdims, initial=initial, where=where, out=out)

def min(a, axis=None, out=None, keepdims=False, initial=None, where=True):
    return minimum.reduce(a, axis, keepdims=keepdims, initial=initial, where=where, out=out)

def max(a, axis=None, out=None, keepdims=False, initial=None, where=True):
    return maximum.reduce(a, axis, keepdims=keepdims, initial=initial, where=where, out=out)

def amin(a, axis=None, out=None, keepdims=False, initial=None, where=True):
    return np.min(a, axis, out, keepdims, initial, where)

def amax(a, axis=None, out=None, keepdims=False, initial=None, where=True):
    return np.max(a, axis, out, keepdims, initial, where)

def _mask_for(a, where):
    # The mask of a reduction may be stretched to the array, but not the array to the mask.
    where = _paired(where, a)
    return broadcast_to(where, shape(a)) if ndim(where) else where

def any(a, axis=None, *, keepdims=False, where=True):
    return np.any(logical_and(a, _mask_for(a, where)), axis, keepdims=keepdims)

def all(a, axis=None, *, keepdims=False, where=True):
    return np.all(logical_or(a, logical_not(_mask_for(a, where))), axis, keepdims=keepdims)

def mean(a, axis=None, dtype=None, *, keepdims=False, where=True):
    a = _double(asarray(a, dtype))
    count = broadcast_to(where, a.shape).sum(axis, keepdims=keepdims)
    return (np.where(where, a, 0).sum(axis, keepdims=keepdims) / count).astype(a.dtype if dtype is None else dtype)

def var(a, axis=None, dtype=None, *, ddof=0, keepdims=False, where=True, mean=None):
    a = _double(asarray(a, dtype))
    centre = np.mean(a, axis, keepdims=True, where=where) if mean is None else mean
    count = broadcast_to(where, a.shape).sum(axis, keepdims=keepdims)
    squares = np.where(where, np.abs(a - centre) ** 2, 0).sum(axis, keepdims=keepdims)
    return (squares / maximum(count - ddof, 0)).astype(a.real.dtype if dtype is None else dtype)

def std(a, axis=None, dtype=None, *, ddof=0, keepdims=False, where=True, mean=None):
    return sqrt(var(a, axis, dtype, ddof=ddof, keepdims=keepdims, where=where, mean=mean))

def median(a, axis=None, *, overwrite_input=False, keepdims=False):
    return median(a, axis, keepdims=keepdims)

def nanmedian(a, axis=None, *, overwrite_input=False, keepdims=False):
    return nanmedian(a, axis, keepdims=keepdims)

def average(a, axis=None, weights=None, returned=False, *, keepdims=False):
    result = average(a, axis, weights, keepdims=keepdims)
    if not returned:
        return result
    if weights is None:
        total = size(a, axis)
    else:
        total = np.sum(weights, axis, keepdims=keepdims) if shape(weights) == shape(a) else np.sum(weights)
    return result, full(result.shape, total, result.dtype)[()]

def _quantile(a, q, axis, method, keepdims, skips_nan):
    a, q = asarray(a), _operand(q)
    if method == "linear":
        return (nanquantile if skips_nan else quantile)(a, q, axis, keepdims=keepdims)
    if not np.all((q >= 0) & (q <= 1)):
        raise ValueError("a quantile is from 0 to 1")
    axes = _axes(axis, a.ndim)
    lanes = sort(_lanes(a, axes))
    n = (~isnan(lanes)).sum(-1, keepdims=True)
    p = ravel(q).astype(float64)
    at, step = (n - 1) * p, n * p - 1
    nearest = floor(step - 0.5)
    picks = {
        "lower": floor(at),
        "higher": ceil(at),
        "nearest": np.round(at),
        "inverted_cdf": ceil(step),
        "closest_observation": nearest + ((step - 0.5 != nearest) | (nearest % 2 == 0)),
    }
    mixes = {
        "midpoint": (floor(at) + ceil(at)) / 2,
        "averaged_inverted_cdf": where(step == floor(step), step + 0.5, ceil(step)),
        "interpolated_inverted_cdf": step,
        "hazen": step + 0.5,
        "weibull": step + p,
        "median_unbiased": step + (p + 1) / 3,
        "normal_unbiased": step + p / 4 + 3 / 8,
    }
    at = clip({**picks, **mixes}[method], 0, maximum(n - 1, 0))
    result = take_along_axis(lanes, floor(at).astype(int), -1)
    if method in mixes:
        dtype = result_type(_double(a[..., :0]).dtype, q)
        result = (result + (take_along_axis(lanes, ceil(at).astype(int), -1).astype(dtype) - result) * (at % 1)).astype(dtype)
    if a.dtype.kind == "f" and not skips_nan:
        result = where(n < lanes.shape[-1], nan, result)
    kept = [1 if at in axes else length for at, length in enumerate(a.shape) if keepdims or at not in axes]
    return moveaxis(result, -1, 0).reshape(list(shape(q)) + kept)[()]

def quantile(a, q, axis=None, *, overwrite_input=False, method='linear', keepdims=False):
    return _quantile(a, q, axis, method, keepdims, False)

def nanquantile(a, q, axis=None, *, overwrite_input=False, method='linear', keepdims=False):
    return _quantile(a, q, axis, method, keepdims, True)

def percentile(a, q, axis=None, *, overwrite_input=False, method='linear', keepdims=False):
    return _quantile(a, _operand(q) / 100, axis, method, keepdims, False)

def nanpercentile(a, q, axis=None, *, overwrite_input=False, method='linear', keepdims=False):
    return _quantile(a, _operand(q) / 100, axis, method, keepdims, True)

def _without_nan(a, value):
    a = asarray(a)
    return where(isnan(a), asarray(value, a.dtype), a)

def nansum(a, axis=None, dtype=None, *, keepdims=False, initial=0, where=True):
    return np.sum(_without_nan(a, 0), axis, dtype, keepdims=keepdims, initial=initial, where=where)

@labelled
def nanprod(a, axis=None, dtype=None, *, keepdims=False, initial=1, where=True):
    return np.prod(_without_nan(a, 1), axis, dtype, keepdims=keepdims, initial=initial, where=_paired(where, a))

def nanmin(a, axis=None, *, keepdims=False, initial=None, where=True):
    return fmin.reduce(a, axis, keepdims=keepdims, initial=initial, where=where)

def nanmax(a, axis=None, *, keepdims=False, initial=None, where=True):
    return fmax.reduce(a, axis, keepdims=keepdims, initial=initial, where=where)

def _nan_unless(mask, a):
    return where(broadcast_to(mask, shape(a)), _double(a), nan)

def nanmean(a, axis=None, dtype=None, *, keepdims=False, where=True):
    return nanmean(_nan_unless(where, a), axis, dtype, keepdims=keepdims)

def nanvar(a, axis=None, dtype=None, *, ddof=0, keepdims=False, where=True):
    return nanvar(_nan_unless(where, a), axis, dtype, ddof=ddof, keepdims=keepdims)

def nanstd(a, axis=None, dtype=None, *, ddof=0, keepdims=False, where=True):
    return nanstd(_nan_unless(where, a), axis, dtype, ddof=ddof, keepdims=keepdims)

def nancumsum(a, axis=None, dtype=None):
    return cumsum(_without_nan(a, 0), axis, dtype)

def nancumprod(a, axis=None, dtype=None):
    return cumprod(_without_nan(a, 1), axis, dtype)

def _cumulative(scan, initial, x, axis, dtype):
    x = atleast_1d(x)
    if axis is None and x.ndim > 1:
        raise ValueError("an array of several axes needs axis=")
    totals = scan(x, axis or 0, dtype)
    return totals if initial is None else pad(totals, {axis or 0: (1, 0)}, constant_values=initial)

def cumulative_sum(x, /, *, axis=None, dtype=None, include_initial=False):
    return _cumulative(cumsum, 0 if include_initial else None, x, axis, dtype)

def cumulative_prod(x, /, *, axis=None, dtype=None, include_initial=False):
    return _cumulative(cumprod, 1 if include_initial else None, x, axis, dtype)

def _bin_count(a, rule, span):
    n, spread = a.size, float(ptp(a.astype(float64))) if a.size else 0.0
    if spread == 0:
        return 1
    quartiles = percentile(a, [25, 75])
    widths = {
        "sqrt": spread / sqrt(n),
        "sturges": spread / (log2(n) + 1),
        "rice": spread / (2 * n ** (1 / 3)),
        "scott": (24 * pi ** 0.5 / n) ** (1 / 3) * std(a),
        "fd": 2 * (quartiles[1] - quartiles[0]) * n ** (-1 / 3),
    }
    widths["auto"] = min(max(widths["fd"], widths["sqrt"] / 2), widths["sturges"])
    width = max(widths[rule], 1) if a.dtype.kind in "iu" and widths[rule] else widths[rule]
    return int(ceil((spread if span is None else span) / width)) if width else 1

def histogram(a, bins=10, range=None, density=False, weights=None):
    if isinstance(bins, str):
        if weights is not None:
            raise TypeError("the number of bins cannot be estimated for weighted values")
        a = ravel(a)
        bins = _bin_count(a, bins, None) if range is None else _bin_count(a[(a >= range[0]) & (a <= range[1])], bins, range[1] - range[0])
    return _histogram(a, bins, range, density, weights)

def histogram_bin_edges(a, bins=10, range=None, weights=None):
    return histogram(a, bins, range, weights=weights)[1]

def histogramdd(sample, bins=10, range=None, density=False, weights=None):
    columns = sample.T if isinstance(sample, ndarray) and sample.ndim == 2 else atleast_2d(sample)
    bins = bins if iterable(bins) else [bins] * len(columns)
    if len(bins) != len(columns):
        raise ValueError("bins must have an entry for each dimension")
    edges, flat, is_inside = [], 0, True
    for column, own, ends in zip(columns, bins, [None] * len(columns) if range is None else range):
        if not iterable(own):
            low, high = ends if ends is not None else (column.min(), column.max()) if column.size else (0, 1)
            if not (isfinite(low) and isfinite(high) and low <= high):
                raise ValueError(f"the range from {low} to {high} is not finite, or runs backwards")
            own = linspace(low - 0.5, high + 0.5, own + 1) if low == high else linspace(low, high, own + 1)
        own = asarray(own)
        edges.append(own)
        flat = flat * (len(own) - 1) + clip(_digitize(column, own) - 1, 0, len(own) - 2)
        is_inside = is_inside & (column >= own[0]) & (column <= own[-1])
    lengths = [len(own) - 1 for own in edges]
    counts = bincount(flat, where(is_inside, 1.0 if weights is None else weights, 0.0), math.prod(lengths)).reshape(lengths)
    if density:
        counts = counts / counts.sum()
        for widths in ix_(*[diff(own) for own in edges]):
            counts = counts / widths
    return counts, edges

def histogram2d(x, y, bins=10, range=None, density=False, weights=None):
    if iterable(bins) and len(bins) not in (1, 2):
        bins = [bins, bins]
    counts, (x_edges, y_edges) = histogramdd([x, y], bins, range, density, weights)
    return counts, x_edges, y_edges

def cov(m, y=None, rowvar=True, bias=False, ddof=None, fweights=None, aweights=None, *, dtype=None):
    rows = concatenate([atleast_2d(a if rowvar or ndim(a) < 2 else transpose(a)) for a in (m, y) if a is not None])
    rows = rows.astype(result_type(rows, float64) if dtype is None else dtype)
    importance = ones(rows.shape[1]) if aweights is None else asarray(aweights, float64)
    weights = importance if fweights is None else importance * asarray(fweights)
    if np.any(weights < 0):
        raise ValueError("weights cannot be negative")
    if fweights is not None and np.any(asarray(fweights) % 1 != 0):
        raise TypeError("fweights must be whole numbers")
    ddof = int(not bias) if ddof is None else ddof
    freedom = max(weights.sum() - ddof * (weights * importance).sum() / weights.sum(), float64(0))
    centred = rows - average(rows, 1, weights, keepdims=True)
    return (centred @ (centred * weights).T.conj() / freedom).astype(rows.dtype).squeeze()

def corrcoef(x, y=None, rowvar=True, *, dtype=None):
    result = corrcoef(x, y, rowvar)
    return result if dtype is None else result.astype(dtype)

def ediff1d(ary, to_end=None, to_begin=None):
    ary = ravel(ary)
    parts = [ravel(part) for part in (to_begin, ary[1:] - ary[:-1], to_end) if part is not None]
    return concatenate(parts, dtype=ary.dtype)

def _slopes(f, spacing, edge_order):
    # Along the first axis. `spacing` is one step, or the coordinates.
    if len(f) < edge_order + 1:
        raise ValueError(f"an axis needs {edge_order + 1} values or more")
    if ndim(spacing) and shape(spacing) != (len(f),):
        raise ValueError("there must be a coordinate for each value")
    steps = diff(_double(spacing)) if ndim(spacing) else None
    # With even steps a value has no part in its own slope, not even if it is NaN.
    if steps is None or np.all(steps == steps[0]):
        spacing = steps[0] if steps is not None else float(spacing) if issubdtype(result_type(spacing), integer) else spacing
        first = second = last = before_last = spacing
        inner = (f[2:] - f[:-2]) / (2 * spacing)
    else:
        steps = steps.reshape((-1,) + (1,) * (f.ndim - 1))
        first, second, last, before_last = steps[:1], steps[1:2], steps[-1:], steps[-2:-1]
        back, on = steps[:-1], steps[1:]
        inner = -on / (back * (back + on)) * f[:-2] + (on - back) / (back * on) * f[1:-1] + back / (on * (back + on)) * f[2:]

    def at_edge(g, near, far):
        if edge_order == 1:
            return (g[1:2] - g[:1]) / near
        both = near + far
        return -(near + both) / (near * both) * g[:1] + both / (near * far) * g[1:2] - near / (far * both) * g[2:3]

    return concatenate([at_edge(f, first, second), inner, at_edge(f[::-1], -last, -before_last)]).astype(f.dtype)

def gradient(f, *varargs, axis=None, edge_order=1):
    f = _double(f)
    axes = _axes(axis, f.ndim)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and ndim(spacings[0]) == 0:
        spacings = spacings * len(axes)
    if len(spacings) != len(axes) or edge_order not in (1, 2):
        raise ValueError("there must be a spacing for each axis, and edge_order is 1 or 2")
    slopes = tuple([moveaxis(_slopes(moveaxis(f, at, 0), spacing, edge_order), 0, at) for at, spacing in zip(axes, spacings)])
    return slopes[0] if len(slopes) == 1 else slopes

def trapezoid(y, x=None, dx=1.0, axis=-1):
    y = moveaxis(y, axis, -1)
    if x is not None:
        dx = diff(x if ndim(x) == 1 else moveaxis(x, axis, -1))
    return (dx * (y[..., 1:] + y[..., :-1]) / 2.0).sum(-1)

def interp(x, xp, fp, left=None, right=None, period=None):
    x, xp = asarray(x, float64), asarray(xp, float64)
    fp = asarray(fp, complex128 if iscomplexobj(fp) else float64)
    if xp.ndim != 1 or xp.shape != fp.shape or xp.size == 0 or period == 0:
        raise ValueError("xp and fp must be lists of one length, and a period cannot be 0")
    if period is not None:
        period, left, right = abs(period), None, None
        x, order = x % period, argsort(xp % period)
        xp, fp = (xp % period)[order], fp[order]
        xp, fp = concatenate([xp[-1:] - period, xp, xp[:1] + period]), concatenate([fp[-1:], fp, fp[:1]])
    below = maximum(searchsorted(xp, x, "right") - 1, 0)
    slopes = append(diff(fp) / diff(xp), 0)
    start, value = take(xp, below), take(fp, below)
    result = take(slopes, below) * (x - start) + value
    if not isfinite(slopes).all() or isinf(xp[0]):
        # Where infinity makes NaN of that, NumPy starts from the next point, and then sees if the two are equal.
        end, next_value = [take(append(column[1:], nan), below) for column in (xp, fp)]
        from_end = take(slopes, below) * (x - end) + next_value
        result = where(isnan(result), where(isnan(from_end) & (value == next_value) & ~isnan(x), value, from_end), result)
    result = where(x == start, value, result)
    return where(x > xp[-1], fp[-1] if right is None else right, where(x < xp[0], fp[0] if left is None else left, result))

def convolve(a, v, mode='full'):
    a, v = atleast_1d(a, v)
    result = _convolve(a, v, mode)
    long, short = (v, a) if len(a) < len(v) else (a, v)
    if short.dtype.kind not in "fc" or isfinite(short).all():
        return result
    # The zeros beyond the ends must add nothing, though their products with NaN and infinity are NaN.
    margin = len(result) + len(short) - 1 - len(long)
    is_inside, windows = [sliding_window_view(pad(it, ((margin + 1) // 2, margin // 2)), len(short)) for it in (ones(len(long), bool), long)]
    return where(is_inside, windows * short[::-1], 0).sum(-1)

def _conjugate(a):
    # Unlike conj(), this leaves bool as it is.
    return conj(a) if iscomplexobj(a) else a

def correlate(a, v, mode='valid'):
    if len(a) < len(v):
        return convolve(_conjugate(v), asarray(a)[::-1], mode)[::-1]
    return convolve(a, asarray(_conjugate(v))[::-1], mode)

def trace(a, offset=0, axis1=0, axis2=1, dtype=None):
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype)

def inner(a, b, /):
    return _inner(a, b) if ndim(a) and ndim(b) else asarray(a) * asarray(b)

def einsum(subscripts, *operands, dtype=None, optimize=False):
    if not isinstance(subscripts, str):
        items = [subscripts, *operands]
        words = ["".join(["..." if n is ... else chr(n + (65 if n < 26 else 71)) for n in item]) for item in items[1::2] + items[len(items) // 2 * 2:]]
        subscripts = ",".join(words[:len(items) // 2]) + ("->" + words[-1] if len(items) % 2 else "")
        operands = items[:len(items) // 2 * 2:2]
    if len(operands) == 1 and dtype is None:
        return _einsum_of(operands[0], subscripts)[()]
    return _einsum(subscripts, *_cast_each(operands, dtype, "safe"))

def vecdot(x1, x2, /, *, axis=-1):
    x1, x2 = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    return matmul(_conjugate(x1)[..., None, :], x2[..., None])[..., 0, 0][()]

def matvec(x1, x2, /):
    return matmul(x1, asarray(x2)[..., None])[..., 0]

def vecmat(x1, x2, /):
    x1 = asarray(x1)
    return matmul(_conjugate(x1)[..., None, :], x2)[..., 0, :]

def kron(a, b):
    rank = max(ndim(a), ndim(b))
    a, b = array(a, ndmin=rank), array(b, ndmin=rank)
    blocks = expand_dims(a, list(range(1, 2 * rank, 2))) * expand_dims(b, list(range(0, 2 * rank, 2)))
    return blocks.reshape([m * n for m, n in zip(a.shape, b.shape)])

def cross(a, b, axisa=-1, axisb=-1, axisc=-1, axis=None):
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = list(moveaxis(a, axisa, 0)), list(moveaxis(b, axisb, 0))
    if len(a) not in (2, 3) or len(b) not in (2, 3):
        raise ValueError("the vectors must have 2 or 3 components")
    if len(a) == len(b) == 2:
        return a[0] * b[1] - a[1] * b[0]
    a, b = (a + [0])[:3], (b + [0])[:3]
    return stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))], axisc)
