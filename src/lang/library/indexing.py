# Making indices, and picking, placing and choosing by them.

@indexed
def s_(index):
    return index

@indexed
def index_exp(index):
    return index if isinstance(index, tuple) else (index,)

def _points(part):
    # A slice as a list of points. An imaginary step is their number.
    start, step = part.start or 0, 1 if part.step is None else part.step
    return linspace(start, part.stop, int(abs(step))) if isinstance(step, complex) else arange(start, part.stop, step)

@indexed
def ogrid(index):
    if not isinstance(index, tuple):
        return _points(index)
    lists = [_points(part) for part in index]
    return meshgrid(*[points.astype(result_type(*lists)) for points in lists], sparse=True, indexing="ij")

@indexed
def mgrid(index):
    return stack(broadcast_arrays(*ogrid(index))) if isinstance(index, tuple) else _points(index)

def _joined(index, axis, rank, place):
    # `place` is where the axes of an array go among those that raise it to `rank`.
    items = list(index_exp(index))
    if isinstance(items[0], str):
        settings = [int(word) for word in items.pop(0).split(",")]
        axis, rank, place = settings + [axis, rank, place][len(settings):]
    items = [_points(item) if isinstance(item, slice) else _operand(item) for item in items]
    dtype, parts = result_type(*items), []
    for item in items:
        added = max(rank - ndim(item), 0)
        before = place + added + 1 if place < 0 else min(place, added)
        parts.append(asarray(item, dtype).reshape((1,) * before + shape(item) + (1,) * (added - before)))
    return concatenate(parts, axis)

@indexed
def r_(index):
    return _joined(index, 0, 1, -1)

@indexed
def c_(index):
    return _joined(index, -1, 2, 0)

def ix_(*args):
    lists = [asarray(one, None if len(one) else int64) for one in args]
    if any([one.ndim != 1 for one in lists]):
        raise ValueError("each index must have one axis")
    return meshgrid(*[flatnonzero(one) if one.dtype == bool else one for one in lists], sparse=True, indexing="ij")

def indices(dimensions, dtype=int, sparse=False):
    grids = meshgrid(*[arange(n, dtype=dtype) for n in dimensions], sparse=sparse, indexing="ij")
    return grids if sparse else stack(grids) if grids else zeros(0, dtype)

def ndindex(*shape):
    shape = _listed(shape[0]) if len(shape) == 1 else shape
    steps = [math.prod(shape[axis + 1:]) for axis in range(len(shape))]
    return (tuple([at // step % n for step, n in zip(steps, shape)]) for at in range(math.prod(shape)))

def ndenumerate(arr):
    arr = asarray(arr)
    return ((index, arr[index]) for index in ndindex(arr.shape))

def nditer(op, flags=(), op_flags=None, *, order='K'):
    is_several = isinstance(op, (list, tuple))
    arrays = broadcast_arrays(*op) if is_several else [asarray(op)]
    if set(flags) - {"multi_index"} or any([a.size == 0 for a in arrays]):
        raise ValueError("the only flag is 'multi_index', and the arrays must have elements")
    if order == "K":
        # The order in memory, where that is plainly by rows or by columns.
        steps = [[stride for stride, n in zip(a.strides, a.shape) if stride and n > 1] for a in arrays]
        order = "C" if all([own == sorted(map(abs, own), reverse=True) for own in steps]) else "F" if all([isfortran(a) for a in arrays]) else None
        if order is None:
            raise ValueError("these arrays lie in memory neither by rows nor by columns; give order='C'")
    turn = {"C": 1, "F": -1}[order]
    places = (index[::turn] for index in ndindex(arrays[0].shape[::turn]))
    index, has_begun = next(places), False

    def iternext():
        nonlocal index
        index = next(places, None)
        return index is not None

    def advance():
        nonlocal has_begun
        if index is not None and (not has_begun or iternext()):
            has_begun, values = True, tuple([a[(*index, ...)] for a in arrays])
            return (values,) if len(values) > 1 else values

    return _record(__class__="nditer", __items__=_generated(advance), iternext=iternext, get_multi_index=lambda: index, get_finished=lambda: index is None)

def diag_indices(n, ndim=2):
    return (arange(n),) * ndim

def diag_indices_from(arr):
    if arr.ndim < 2 or min(arr.shape) != max(arr.shape):
        raise ValueError("two axes or more of one length are needed")
    return diag_indices(len(arr), arr.ndim)

def tril_indices(n, k=0, m=None):
    return nonzero(tri(n, m, k, bool))

def triu_indices(n, k=0, m=None):
    return nonzero(~tri(n, m, int(k) - 1, bool))

def tril_indices_from(arr, k=0):
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)

def triu_indices_from(arr, k=0):
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)

def mask_indices(n, mask_func, k=0):
    return nonzero(mask_func(ones((n, n), int), k))

def _within(index, n, mode):
    index = asarray(index, None if size(index) else int64)
    index = _whole(index).astype(int64)
    if mode == "raise" and np.any((index < 0) | (index >= n)):
        raise ValueError(f"an index is outside 0 to {n - 1}")
    return {"raise": index, "wrap": index % n, "clip": clip(index, 0, n - 1)}[mode]

def ravel_multi_index(multi_index, dims, mode='raise', order='C'):
    dims = _listed(dims)
    if len(multi_index) != len(dims):
        raise ValueError(f"{len(dims)} indices are needed")
    axes = list(zip(multi_index, dims, [mode] * len(dims) if isinstance(mode, str) else mode))
    flat = 0
    for index, n, own_mode in axes[::{"C": 1, "F": -1}[order]]:
        flat = flat * n + _within(index, n, own_mode)
    return flat

def unravel_index(indices, shape, order='C'):
    step = {"C": 1, "F": -1}[order]
    return unravel_index(indices, _listed(shape)[::step])[::step]

def take(a, indices, axis=None, *, mode='raise'):
    return take(a, indices if mode == "raise" else _within(indices, size(a, axis), mode), axis)

def _assign_flat(a, index, values):
    flat = a.flatten()
    flat[index] = values
    a[...] = flat.reshape(a.shape)

@method
def put(a, ind, v, mode='raise'):
    ind = ravel(ind if mode == "raise" else _within(ind, a.size, mode))
    if size(v) and ind.size:
        _assign_flat(a, ind, resize(v, ind.size))

@labelled
def place(arr, mask, vals):
    put(arr, flatnonzero(reshape(_paired(mask, arr), arr.shape)), vals)

@labelled
def putmask(a, /, mask, values):
    copyto(a, resize(asarray(_filling(values, a), a.dtype), a.shape), where=reshape(asarray(_paired(mask, a)), a.shape) != 0)

@labelled
def copyto(dst, src, casting='same_kind', where=True):
    src, where = _operand(_filling(src, dst)), _paired(where, dst)
    if not can_cast(result_type(src, dst) if isscalar(src) else src.dtype, dst.dtype, casting):
        raise TypeError(f"the values cannot be cast to {dst.dtype} by the rule '{casting}'")
    dst[...] = src if where is True else np.where(where, asarray(src, dst.dtype), dst)

def put_along_axis(arr, indices, values, axis):
    if axis is None:
        return _assign_flat(arr, indices, values)
    if indices.ndim != arr.ndim:
        raise ValueError("the indices must have as many axes as the array")
    index = list(np.indices(arr.shape, sparse=True))
    index[axis] = indices
    arr[tuple(index)] = values

def fill_diagonal(a, val, wrap=False):
    if a.ndim == 2 and wrap:
        return put(a, arange(0, a.size, a.shape[1] + 1), val)
    index = diag_indices(min(a.shape)) if a.ndim == 2 else diag_indices_from(a)
    a[index] = resize(val, len(index[0]))

def compress(condition, a, axis=None):
    if ndim(condition) != 1:
        raise ValueError("the condition must have one axis")
    return take(a, flatnonzero(condition), axis)

def extract(condition, arr):
    return compress(ravel(condition), arr)

@method
def choose(a, choices, *, mode='raise'):
    choices = [_operand(choice) for choice in choices]
    dtype = result_type(*choices)
    index, *choices = broadcast_arrays(_within(a, len(choices), mode), *[asarray(choice, dtype) for choice in choices])
    return take_along_axis(stack(choices), index[None], 0)[0]

def select(condlist, choicelist, default=0):
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError("there must be conditions, and a choice for each")
    result = asarray(default, result_type(*[_operand(choice) for choice in [*choicelist, default]]))
    for condition, choice in list(zip(condlist, choicelist))[::-1]:
        if asarray(condition).dtype != bool:
            raise TypeError("each condition must be of bools")
        result = where(condition, choice, result)
    return result

def piecewise(x, condlist, funclist, *args, **kw):
    x = asarray(x)
    if isscalar(condlist) or (x.ndim and not isinstance(condlist[0], (list, ndarray))):
        condlist = [condlist]
    conditions = [asarray(condition, bool) for condition in condlist]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~np.any(conditions, axis=0))
    if len(funclist) != len(conditions):
        raise ValueError("there must be a function for each condition, and at most one more")
    result = zeros_like(x)
    for condition, function in zip(conditions, funclist):
        if not callable(function):
            result[condition] = function
        elif condition.any():
            result[condition] = function(x[condition], *args, **kw)
    return result

def delete(arr, obj, axis=None):
    if isinstance(obj, slice):
        obj = arange(size(arr, axis))[obj]
    elif asarray(obj).dtype == bool:
        if shape(obj) != (size(arr, axis),):
            raise ValueError("a mask must be as long as the axis")
        obj = flatnonzero(obj)
    return _delete(arr, obj, axis)

def insert(arr, obj, values, axis=None):
    arr, axis = (ravel(arr), 0) if axis is None else (asarray(arr), axis)
    n, axis = arr.shape[axis], _axis(axis, arr.ndim)
    places = arange(n)[obj] if isinstance(obj, slice) else asarray(obj)
    places = flatnonzero(places) if places.dtype == bool else _whole(places) if places.size else zeros(0, int)
    if places.ndim > 1 or np.any((places < -n) | (places > n)):
        raise IndexError(f"the places must be a list of numbers from {-n} to {n}")
    places, values = where(places < 0, places + n, places), array(values, arr.dtype, ndmin=arr.ndim)
    if places.size == 1:
        values = values if places.ndim else moveaxis(values, 0, axis)
        places = full(values.shape[axis], places.item())
    values = broadcast_to(values, arr.shape[:axis] + (places.size,) + arr.shape[axis + 1:])
    order = argsort(concatenate([places, arange(n)]))
    return take(concatenate([values, arr], axis), order, axis)

def lexsort(keys, axis=-1):
    order = argsort(keys[0], axis)
    for key in keys[1:]:
        order = take_along_axis(order, argsort(take_along_axis(asarray(key), order, axis), axis), axis)
    return order

def sort_complex(a):
    a = asarray(a)
    a = a.astype(a.dtype if a.dtype.kind == "c" else complex64 if a.dtype.kind in "iu" and a.itemsize <= 2 else complex128)
    return sort(a)

def searchsorted(a, v, side='left', sorter=None):
    return searchsorted(a if sorter is None else take(a, sorter), v, side)

def digitize(x, bins, right=False):
    bins = asarray(bins)
    if bins.size > 1 and bins[0] > bins[-1]:
        return bins.size - _digitize(x, bins[::-1], right)
    return _digitize(x, bins, right)

def unique(ar, return_index=False, return_inverse=False, return_counts=False, axis=None, *, equal_nan=True, sorted=True):
    ar = asarray(ar)
    if axis is None and equal_nan:
        return unique(ar, return_index, return_inverse, return_counts)
    rows = ar.ravel() if axis is None else moveaxis(ar, axis, 0)
    flat = rows.reshape(len(rows), math.prod(rows.shape[1:]))
    order = lexsort(flat.T[::-1])
    is_first = concatenate([ones(min(len(rows), 1), bool), (flat[order[1:]] != flat[order[:-1]]).any(1)])
    starts = flatnonzero(is_first)
    fields = {"values": moveaxis(rows[order[starts]], 0, axis or 0)}
    if return_index:
        fields["indices"] = order[starts]
    if return_inverse:
        fields["inverse_indices"] = (cumsum(is_first) - 1)[argsort(order)].reshape(ar.shape if axis is None else -1)
    if return_counts:
        fields["counts"] = diff(starts, append=len(rows))
    return _named(**fields) if len(fields) > 1 else fields["values"]

def unique_all(x):
    return unique(x, True, True, True, equal_nan=False)

def unique_inverse(x):
    return unique(x, return_inverse=True, equal_nan=False)

def unique_values(x):
    return unique(x, equal_nan=False)

def isin(element, test_elements, assume_unique=False, invert=False):
    return isin(element, test_elements, invert=invert)

def intersect1d(ar1, ar2, assume_unique=False, return_indices=False):
    (first, in_first), (second, in_second) = unique(ar1, True), unique(ar2, True)
    is_common = isin(first, second)
    common = first[is_common].astype(result_type(first, second))
    return (common, in_first[is_common], in_second[isin(second, first)]) if return_indices else common

def union1d(ar1, ar2):
    return unique(concatenate([ar1, ar2], None))

def setdiff1d(ar1, ar2, assume_unique=False):
    ar1 = ravel(ar1) if assume_unique else unique(ar1)
    return ar1[isin(ar1, ar2, invert=True)]

def setxor1d(ar1, ar2, assume_unique=False):
    return sort(concatenate([setdiff1d(ar1, ar2), setdiff1d(ar2, ar1)]))
