# NumPy's order of complex values: by their real parts, and then by their imaginary ones. Each function here
# is called in the place of its namesake when an argument is complex.

def less(x1, x2):
    x1, x2 = _pair(x1, x2)
    return where(x1.real == x2.real, x1.imag < x2.imag, x1.real < x2.real) & ~isnan(x1) & ~isnan(x2)

def less_equal(x1, x2):
    return less(x1, x2) | equal(x1, x2)

def greater(x1, x2):
    return less(x2, x1)

def greater_equal(x1, x2):
    return less_equal(x2, x1)

def minimum(x1, x2):
    return where(isnan(x1) | less_equal(x1, x2), *_pair(x1, x2))

def maximum(x1, x2):
    return where(isnan(x1) | less_equal(x2, x1), *_pair(x1, x2))

def argmax(a, axis=None, *, keepdims=False):
    is_top = a.real == a.real.max(axis, keepdims=True)
    is_top = is_top & (a.imag == where(is_top, a.imag, -inf).max(axis, keepdims=True))
    return where(isnan(a).any(axis, keepdims=True), isnan(a), is_top).argmax(axis, keepdims=keepdims)

def argmin(a, axis=None, *, keepdims=False):
    return argmax(-a, axis, keepdims=keepdims)

def _extreme_value(position, a, axis, keepdims):
    axes = _axes(axis, a.ndim)
    lanes = _lanes(a, axes)
    result = take_along_axis(lanes, position(lanes, -1, keepdims=True), -1)[..., 0]
    return (expand_dims(result, axes) if keepdims else result)[()]

def max(a, axis=None, *, keepdims=False):
    return _extreme_value(argmax, a, axis, keepdims)

def min(a, axis=None, *, keepdims=False):
    return _extreme_value(argmin, a, axis, keepdims)

def amax(a, axis=None, *, keepdims=False):
    return _extreme_value(argmax, a, axis, keepdims)

def amin(a, axis=None, *, keepdims=False):
    return _extreme_value(argmin, a, axis, keepdims)

def argsort(a, axis=-1, kind=None, *, stable=None, descending=False):
    if descending:
        raise ValueError("complex values are sorted only in ascending order")
    a, axis = (ravel(a), 0) if axis is None else (a, axis)
    return lexsort([a.imag, a.real, 2 * isnan(a.real) + isnan(a.imag)], axis)

def sort(a, axis=-1, kind=None, *, stable=None, descending=False):
    return take_along_axis(a, argsort(a, axis, descending=descending), axis)
