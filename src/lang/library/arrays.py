# Making arrays, and changing their shapes.

def _axis(axis, rank):
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range for rank {rank}")
    return int(axis) % rank

def _axes(axis, rank):
    axes = list(range(rank)) if axis is None else [_axis(one, rank) for one in _listed(axis)]
    if len(set(axes)) < len(axes):
        raise ValueError("an axis is named twice")
    return axes

def _listed(values):
    # One Python number or several, as a list.
    return [value.item() if isinstance(value, generic) else value for value in values] if iterable(values) else [values]

def _lanes(a, axes):
    # Some axes merged into one, which comes last.
    kept = [axis for axis in range(a.ndim) if axis not in axes]
    return a.transpose(kept + list(axes)).reshape([a.shape[axis] for axis in kept] + [math.prod([a.shape[axis] for axis in axes])])

def _along(axis, rank, index):
    return (slice(None),) * _axis(axis, rank) + (index,)

def _in_order(a, order):
    if order not in ("C", "F", "A", "K", None):
        raise ValueError("order must be 'C', 'F', 'A' or 'K'")
    if order == "F" or (order == "A" and isfortran(a)):
        return asfortranarray(a)
    return a if order in ("K", None) or a.ndim == 0 else ascontiguousarray(a)

def _is_row_major(a):
    step = a.itemsize
    for length, stride in zip(a.shape[::-1], a.strides[::-1]):
        if length != 1 and stride != step:
            return a.size == 0
        step *= length
    return True

def isfortran(a):
    return _is_row_major(a.T) and not _is_row_major(a)

def array(object, dtype=None, *, copy=True, order='K', ndmin=0):
    a = array(object, dtype) if copy else asarray(object, dtype)
    result = _in_order(a, order)
    if copy is False and result is not object:
        raise ValueError("a copy cannot be avoided")
    return result[(None,) * (ndmin - a.ndim)] if ndmin > a.ndim else result

def asarray(a, dtype=None, order=None, *, copy=None):
    return array(a, dtype, copy=copy, order=order)

asanyarray = asarray

def asarray_chkfinite(a, dtype=None):
    a = asarray(a, dtype)
    if not isfinite(a).all():
        raise ValueError("the array has infinite values or NaN")
    return a

def ascontiguousarray(a, dtype=None):
    a = atleast_1d(asarray(a, dtype))
    return a if _is_row_major(a) else a.copy()

def asfortranarray(a, dtype=None):
    return ascontiguousarray(asarray(a, dtype).T).T

def require(a, dtype=None, requirements=None):
    flags = {word[0].upper() for word in requirements or ()}
    if flags - set("CFAE") or ("C" in flags and "F" in flags):
        raise ValueError("the requirements may be 'A', 'E', and one of 'C' and 'F'")
    return asarray(a, dtype, "C" if "C" in flags else "F" if "F" in flags else None)

def copy(a, order='K'):
    return array(a, order=order)

def zeros(shape, dtype=float, order='C'):
    return _in_order(zeros(shape, dtype), order)

def empty(shape, dtype=float, order='C'):
    return zeros(shape, dtype, order)

def ndarray(shape, dtype=float, *, order='C'):
    return zeros(shape, dtype, order)

def ones(shape, dtype=float, order='C'):
    return _in_order(ones(shape, dtype), order)

def full(shape, fill_value, dtype=None, order='C'):
    return _in_order(full(shape, fill_value, dtype), order)

def full_like(a, fill_value, dtype=None, order='K', *, shape=None):
    if shape is None:
        return _in_order(full_like(a, fill_value, dtype), order)
    return full(shape, fill_value, asarray(a).dtype if dtype is None else dtype, order)

def zeros_like(a, dtype=None, order='K', *, shape=None):
    return full_like(a, 0, dtype, order, shape=shape)

def empty_like(prototype, dtype=None, order='K', *, shape=None):
    return full_like(prototype, 0, dtype, order, shape=shape)

def ones_like(a, dtype=None, order='K', *, shape=None):
    return full_like(a, 1, dtype, order, shape=shape)

def fromiter(iter, dtype, count=-1):
    values = list(iter) if count < 0 else [value for _, value in zip(range(count), iter)]
    if len(values) < count:
        raise ValueError(f"there are only {len(values)} values")
    return array(values, dtype)

def fromfunction(function, shape, *, dtype=float, **kwargs):
    return function(*indices(shape, dtype), **kwargs)

def linspace(start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0):
    start, stop = _operand(start), _operand(stop)
    steps = num - bool(endpoint)
    if ndim(start) == ndim(stop) == 0 and not iscomplexobj(start + stop):
        points = _linspace(start, stop, num, endpoint, dtype=dtype)
    else:
        start, stop = broadcast_arrays(*[_double(end) for end in _pair(start, stop)])
        counts = arange(num, dtype=start.real.dtype).reshape((num,) + (1,) * start.ndim)
        points = start + counts * ((stop - start) / max(steps, 1))
        if endpoint and num > 1:
            points[-1] = stop
        if dtype is not None:
            points = (floor(points) if np.dtype(dtype).kind in "iu" else points).astype(dtype)
        points = moveaxis(points, 0, axis)
    if retstep:
        return points, _double(subtract(stop, start)) / steps if steps > 0 else nan
    return points

def logspace(start, stop, num=50, endpoint=True, base=10.0, dtype=None, axis=0):
    if ndim(base):
        start, stop, base = broadcast_arrays(start, stop, base)
        base = expand_dims(base, axis)
    points = power(base, linspace(start, stop, num, endpoint, axis=axis))
    return points if dtype is None else points.astype(dtype)

def geomspace(start, stop, num=50, endpoint=True, dtype=None, axis=0):
    start, stop = asarray(start), asarray(stop)
    if np.any(start == 0) or np.any(stop == 0):
        raise ValueError("a geometric sequence cannot include 0")
    common = result_type(start, stop, 1.0, *[] if dtype is None else [dtype])
    turn = sign(start.astype(common))
    start, stop = start / turn, stop / turn
    points = logspace(log10(start), log10(stop), num, endpoint)
    points[:1] = start
    if endpoint and num > 1:
        points[-1] = stop
    return moveaxis(points * turn, 0, axis).astype(common if dtype is None else dtype)

def meshgrid(*xi, copy=True, sparse=False, indexing='xy'):
    if indexing not in ("xy", "ij"):
        raise ValueError("indexing must be 'xy' or 'ij'")
    axes = list(range(len(xi)))
    if indexing == "xy" and len(xi) > 1:
        axes[:2] = 1, 0
    grids = [reshape(x, [-1 if at == axis else 1 for at in range(len(xi))]) for x, axis in zip(xi, axes)]
    grids = grids if sparse else broadcast_arrays(*grids)
    return tuple([grid.copy() if copy else grid for grid in grids])

def tri(N, M=None, k=0, dtype=float):
    return (arange(N)[:, None] >= arange(N if M is None else M) - k).astype(dtype)

def diag(v, k=0):
    v = asarray(v)
    return diagonal(v, k) if v.ndim == 2 else _diag(v, k)

def diagflat(v, k=0):
    return diag(ravel(v), k)

def vander(x, N=None, increasing=False):
    x = asarray(x)
    if x.ndim != 1:
        raise ValueError("x must have one axis")
    powers = arange(len(x) if N is None else N)
    dtype = result_type(x.dtype, int64)
    return x[:, None].astype(dtype) ** (powers if increasing else powers[::-1]).astype(dtype)

def _window(M, shape):
    # `shape` is a function of places from -1 to 1.
    return ones(max(M, 0)) if M <= 1 else shape(arange(1 - float(M), float(M), 2) / (float(M) - 1))

def hanning(M):
    return _window(M, lambda t: 0.5 + 0.5 * cos(pi * t))

def hamming(M):
    return _window(M, lambda t: 0.54 + 0.46 * cos(pi * t))

def blackman(M):
    return _window(M, lambda t: 0.42 + 0.5 * cos(pi * t) + 0.08 * cos(2 * pi * t))

def bartlett(M):
    return _window(M, lambda t: 1 - np.abs(t))

def kaiser(M, beta):
    return _window(M, lambda t: i0(beta * sqrt(1 - t ** 2)) / i0(float(beta)))

def shape(a):
    return asarray(a).shape

def ndim(a):
    return asarray(a).ndim

def size(a, axis=None):
    a = asarray(a)
    return math.prod([a.shape[at] for at in _axes(axis, a.ndim)])

@labelled
def reshape(a, shape, *lengths, order='C', copy=None):
    result = reshape(a, shape, *lengths) if order == "C" else reshape(a, shape, *lengths, order=order)
    if copy is False and result.size and not _shares_buffer(a, result):
        raise ValueError("a copy cannot be avoided")
    return result if not copy else result.copy() if order == "C" else result.copy(order)

def ravel(a, order='C'):
    a = asarray(a)
    if order == "K":
        a = a.transpose(sorted(range(a.ndim), key=lambda axis: -abs(a.strides[axis])))
    elif order not in ("C", "F", "A"):
        raise ValueError("order must be 'C', 'F', 'A' or 'K'")
    return ravel(a.T if order == "F" or (order == "A" and isfortran(a)) else a)

def _each(arrays, shaped):
    results = tuple([shaped(asarray(a)) for a in arrays])
    return results[0] if len(results) == 1 else results

def atleast_1d(*arys):
    return _each(arys, atleast_1d)

def atleast_2d(*arys):
    return _each(arys, atleast_2d)

@labelled
def atleast_3d(*arys):
    results = tuple([atleast_2d(a) if ndim(a) > 2 else atleast_2d(a)[..., None] for a in arys])
    return results[0] if len(results) == 1 else results

permute_dims = transpose

@labelled
def matrix_transpose(x, /):
    return swapaxes(x, -2, -1)

@labelled
def rollaxis(a, axis, start=0):
    axis, start = _axis(axis, a.ndim), start if start == a.ndim else _axis(start, a.ndim)
    return moveaxis(a, axis, start - (axis < start))

def broadcast_shapes(*args):
    return sum([broadcast_to(0, shape) for shape in args], zeros((), int)).shape

def broadcast_arrays(*args):
    arrays = [asarray(a) for a in args]
    shape = broadcast_shapes(*[a.shape for a in arrays])
    return tuple([a if a.shape == shape else broadcast_to(a, shape) for a in arrays])

def sliding_window_view(x, window_shape, axis=None, *, writeable=False):
    if writeable:
        raise ValueError("windows that overlap cannot be written to")
    return sliding_window_view(x, window_shape, axis)

def as_strided(x, shape=None, strides=None, *, writeable=True):
    x = asarray(x)
    shape, strides = _listed(x.shape if shape is None else shape), _listed(x.strides if strides is None else strides)
    if len(shape) != len(strides) or any([stride % x.itemsize for stride in strides]):
        raise ValueError(f"each axis needs a stride, which is a multiple of {x.itemsize} bytes")
    return _strided(x, tuple(shape), tuple([stride // x.itemsize for stride in strides]))

def _cast_each(arrays, dtype, casting):
    arrays = [asarray(a) for a in arrays]
    return arrays if dtype is None else [a.astype(dtype, casting=casting) for a in arrays]

def concatenate(arrays, axis=0, *, dtype=None, casting='same_kind'):
    return concatenate(_cast_each(arrays, dtype, casting), axis)

def stack(arrays, axis=0, *, dtype=None, casting='same_kind'):
    return stack(_cast_each(arrays, dtype, casting), axis)

def vstack(tup, *, dtype=None, casting='same_kind'):
    return vstack(_cast_each(tup, dtype, casting))

row_stack = vstack

def hstack(tup, *, dtype=None, casting='same_kind'):
    return hstack(_cast_each(tup, dtype, casting))

@labelled
def unstack(x, /, *, axis=0):
    return tuple(moveaxis(x, axis, 0))

@labelled
def hsplit(ary, indices_or_sections):
    return split(ary, indices_or_sections, 1 if ndim(ary) > 1 else 0)

@labelled
def vsplit(ary, indices_or_sections):
    _axis(1, ndim(ary))
    return split(ary, indices_or_sections, 0)

@labelled
def dsplit(ary, indices_or_sections):
    return split(ary, indices_or_sections, 2)

def _depth_and_rank(blocks):
    if not isinstance(blocks, list):
        if isinstance(blocks, tuple):
            raise TypeError("blocks are arranged by lists, not tuples")
        return 0, ndim(blocks)
    depths, ranks = zip(*[_depth_and_rank(part) for part in blocks])
    if min(depths) != max(depths):
        raise ValueError("the lists are nested to different depths")
    return depths[0] + 1, max(ranks)

def _assemble(blocks, depth, rank):
    if depth == 0:
        return array(blocks, ndmin=rank)
    return concatenate([_assemble(part, depth - 1, rank) for part in blocks], -depth)

def block(arrays):
    depth, rank = _depth_and_rank(arrays)
    return _assemble(arrays, depth, max(depth, rank))

def resize(a, new_shape):
    a, shape = ravel(a), _listed(new_shape)
    count = math.prod(shape)
    if a.size == 0 or count == 0:
        return zeros(shape, a.dtype)
    return tile(a, -(-count // a.size))[:count].reshape(shape)

@labelled
def trim_zeros(filt, trim='fb', axis=None):
    a, trim = asarray(filt), trim.lower()
    if trim not in ("f", "b", "fb", "bf"):
        raise ValueError("trim must be 'f', 'b' or 'fb'")
    found, index = argwhere(a), [slice(None)] * a.ndim
    for at in _axes(axis, a.ndim):
        places = found[:, at]
        index[at] = slice(places.min() if "f" in trim else None, places.max() + 1 if "b" in trim else None) if len(found) else slice(0)
    return filt[index[0] if len(index) == 1 else tuple(index)]

def _padding(a, width, mode, value, reflect_type):
    # The rows that go before those of `a`.
    n = len(a)
    if mode in ("reflect", "symmetric"):
        edge, parts = int(mode == "symmetric"), a
        while len(parts) < n + width:
            taken = min(len(parts) - 1 + edge, n + width - len(parts))
            if n == 1:
                return broadcast_to(a, (width,) + a.shape[1:])
            taken = min(taken, n - 1 + edge)
            mirror = parts[1 - edge:1 - edge + taken][::-1]
            parts = concatenate([mirror if reflect_type == "even" else 2 * parts[:1] - mirror, parts])
        return parts[:width]
    if mode == "linear_ramp":
        return linspace(broadcast_to(value, a.shape[1:]), a[0], width, False, dtype=a.dtype)
    statistic = {"maximum": np.max, "minimum": np.min, "mean": mean, "median": median}[mode](a[:value], 0)
    if a.dtype.kind in "iu":
        statistic = np.round(statistic)
    return broadcast_to(statistic.astype(a.dtype), (width,) + a.shape[1:])

@labelled
def pad(array, pad_width, mode='constant', *, constant_values=0, stat_length=None, end_values=0, reflect_type='even'):
    a = asarray(array)
    if isinstance(pad_width, dict):
        widths = {_axis(axis, a.ndim): width for axis, width in pad_width.items()}
        pad_width = [broadcast_to(widths.get(axis, 0), 2) for axis in range(a.ndim)]
    return _padded_like(_padded(a, pad_width, mode, constant_values, stat_length, end_values, reflect_type), array, pad_width)

def _padded(a, pad_width, mode, constant_values, stat_length, end_values, reflect_type):
    if mode in ("constant", "edge", "wrap", "empty") or (mode == "reflect" and reflect_type == "even"):
        return _pad(a, pad_width, "constant" if mode == "empty" else mode, constant_values=constant_values)
    if mode not in ("reflect", "symmetric", "linear_ramp", "maximum", "minimum", "mean", "median") or reflect_type not in ("even", "odd"):
        raise ValueError(f"mode={mode!r} with reflect_type={reflect_type!r} is not supported")
    widths = broadcast_to(pad_width, (a.ndim, 2)).tolist()
    values = end_values if mode == "linear_ramp" else max(a.shape) if stat_length is None else stat_length
    for axis, (first, last) in enumerate(broadcast_to(values, (a.ndim, 2)).tolist()):
        rows, (before, after) = moveaxis(a, axis, 0), widths[axis]
        if min(before, after) < 0 or (len(rows) == 0 and before + after):
            raise ValueError("a width is negative, or an axis without values is to be extended")
        head = _padding(rows, before, mode, first, reflect_type)
        tail = _padding(rows[::-1], after, mode, last, reflect_type)[::-1]
        a = concatenate([moveaxis(head, 0, axis), a, moveaxis(tail, 0, axis)], axis)
    return a

def _bit_shifts(bitorder):
    return {"big": arange(7, -1, -1), "little": arange(8)}[bitorder].astype(uint8)

def packbits(a, /, axis=None, bitorder='big'):
    a, axis = (ravel(a), 0) if axis is None else (asarray(a), axis)
    bits = moveaxis(_whole(a) != 0, axis, -1)
    bits = pad(bits, [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % 8)])
    groups = bits.reshape(bits.shape[:-1] + (bits.shape[-1] // 8, 8))
    return moveaxis((groups << _bit_shifts(bitorder)).sum(-1).astype(uint8), -1, axis)

def unpackbits(a, /, axis=None, count=None, bitorder='big'):
    a, axis = (ravel(a), 0) if axis is None else (asarray(a), axis)
    if a.dtype != uint8:
        raise TypeError(f"uint8 is needed, not {a.dtype}")
    a = moveaxis(a, axis, -1)
    bits = (a[..., None] >> _bit_shifts(bitorder) & 1).reshape(a.shape[:-1] + (8 * a.shape[-1],))
    missing = max((count or 0) - bits.shape[-1], 0)
    return moveaxis(pad(bits, [(0, 0)] * (a.ndim - 1) + [(0, missing)])[..., :count], -1, axis)

def apply_along_axis(func1d, axis, arr, *args, **kwargs):
    lanes = moveaxis(arr, axis, -1)
    axis = _axis(axis, lanes.ndim)
    results = [asarray(func1d(lanes[index], *args, **kwargs)).copy() for index in ndindex(lanes.shape[:-1])]
    if not results:
        raise ValueError("there are no lanes to apply the function to")
    first, rank = results[0], lanes.ndim - 1
    result = array(results, first.dtype).reshape(lanes.shape[:-1] + first.shape)
    return moveaxis(result, list(range(rank, result.ndim)), list(range(axis, axis + first.ndim)))

def apply_over_axes(func, a, axes):
    a = asarray(a)
    for axis in _listed(axes):
        result = func(a, _axis(axis, a.ndim))
        a = result if result.ndim == a.ndim else expand_dims(result, _axis(axis, a.ndim))
    return a

def vectorize(pyfunc, otypes=None):
    def vectorized(*args, **kwargs):
        arrays = broadcast_arrays(*args, *kwargs.values())
        rows = list(zip(*[a.ravel().tolist() for a in arrays]))
        results = [pyfunc(*row[:len(args)], **dict(zip(kwargs, row[len(args):]))) for row in rows]
        first = rows and otypes is None and [a.ravel()[0] for a in arrays]
        # NumPy takes the dtypes from one more call, which gets its own scalars.
        sample = pyfunc(*first[:len(args)], **dict(zip(kwargs, first[len(args):]))) if first else None
        is_several = isinstance(sample, tuple) if otypes is None else len(otypes) > 1
        dtypes = otypes or [asarray(value).dtype for value in (sample if is_several else [sample])]
        columns = zip(*results) if is_several else [results]
        outputs = tuple([array(column, dtype).reshape(arrays[0].shape) for column, dtype in zip(columns, dtypes)])
        return outputs if is_several else outputs[0]
    return vectorized
