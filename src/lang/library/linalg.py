# Norms and products.

matmul = np.matmul
tensordot = np.tensordot
vecdot = np.vecdot
matrix_transpose = np.matrix_transpose

def norm(x, ord=None, axis=None, keepdims=False):
    x = asarray(x)
    if ord is None or len(_axes(axis, x.ndim)) == 1:
        if isinstance(ord, str):
            raise ValueError(f"a vector has no norm of order {ord!r}")
        return _norm(x, ord, axis, keepdims)
    if len(_axes(axis, x.ndim)) != 2:
        raise ValueError("a norm with an order is along one axis or two")
    rows, columns = _axes(axis, x.ndim)
    if ord in ("fro", "f"):
        return _norm(x, None, axis, keepdims)
    if ord in (1, -1, inf, -inf):
        totals = np.abs(_double(x)).sum(rows if abs(ord) == 1 else columns, keepdims=True)
        return (np.max if ord > 0 else np.min)(totals, (rows, columns), keepdims=keepdims)
    result = {2: np.max, -2: np.min, "nuc": np.sum}[ord](linalg.svdvals(moveaxis(x, (rows, columns), (-2, -1))), -1)
    return expand_dims(result, (rows, columns)) if keepdims else result

def vector_norm(x, /, *, axis=None, keepdims=False, ord=2):
    x = asarray(x)
    axes = _axes(axis, x.ndim)
    result = norm(_lanes(x, axes), ord, -1)
    return expand_dims(result, axes) if keepdims else result

def matrix_norm(x, /, *, keepdims=False, ord='fro'):
    return norm(x, ord, (-2, -1), keepdims)

def diagonal(x, /, *, offset=0):
    return np.diagonal(x, offset, -2, -1)

def trace(x, /, *, offset=0, dtype=None):
    return diagonal(x, offset=offset).sum(-1, dtype)

def outer(x1, x2, /):
    if ndim(x1) != 1 or ndim(x2) != 1:
        raise ValueError("both arrays must have one axis")
    return np.outer(x1, x2)

def cross(x1, x2, /, *, axis=-1):
    if size(x1, axis) != 3 or size(x2, axis) != 3:
        raise ValueError("the vectors must have 3 components")
    return np.cross(x1, x2, axis=axis)

def multi_dot(arrays):
    product = arrays[0]
    for factor in arrays[1:]:
        product = dot(product, factor)
    return product

def _square(a):
    a = asarray(a)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"the last two axes must be square, not of shape {list(a.shape)}")
    return a

def matrix_power(a, n):
    a = _square(a) if n >= 0 else linalg.inv(a)
    power, n = None, abs(n)
    while n:
        if n & 1:
            power = a if power is None else power @ a
        a, n = a @ a, n >> 1
    return broadcast_to(eye(a.shape[-1], dtype=a.dtype), a.shape).copy() if power is None else power
