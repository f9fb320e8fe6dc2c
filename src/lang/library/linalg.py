# Norms, products, and what NumPy makes of the factorisations.

matmul = numpy.matmul
tensordot = numpy.tensordot
vecdot = numpy.vecdot
matrix_transpose = numpy.matrix_transpose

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
        return (np.max if ord > 0 else np.min)(totals, (rows, columns), keepdims=keepdims, initial=0 if ord > 0 else None)
    result = {2: lambda s, axis: s.max(axis, initial=0), -2: np.min, "nuc": np.sum}[ord](linalg.svdvals(moveaxis(x, (rows, columns), (-2, -1))), -1)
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

def _precision(*arrays):
    # The dtype of a result, which is computed in double precision.
    if any([a.dtype == float16 for a in arrays]):
        raise TypeError("float16 is not supported here; cast to float32 first")
    return result_type(*[a.dtype if a.dtype.kind in "fc" else float64 for a in arrays], float32)

def _real_precision(a):
    return zeros((), _precision(a)).real.dtype

def _adjoint(a):
    return _conjugate(a.mT)

def solve(a, b):
    a, b = _square(a), asarray(b)
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0]
    if b.ndim == 0 or b.shape[-2] != a.shape[-1]:
        raise ValueError(f"a of shape {list(a.shape)} and b of shape {list(b.shape)} do not fit")
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    x = _solve(broadcast_to(a, batch + a.shape[-2:]), broadcast_to(b, batch + b.shape[-2:]), b.shape[-1])[0]
    return x.astype(_precision(a, b))

def inv(a):
    a = _square(a)
    return _inverse(a)[0].astype(_precision(a))

def slogdet(a):
    a = _square(a)
    pivots = _pivots(a)[0][..., 0, :]
    return _named(sign=(sign(pivots).prod(-1) + 0).astype(_precision(a)), logabsdet=log(np.abs(pivots)).sum(-1).astype(_real_precision(a)))

def det(a):
    a = _square(a)
    pivots = _pivots(a)[0][..., 0, :]
    # Logarithms lose digits, but no partial product overflows in them.
    logs = log(np.abs(pivots))
    value = where(np.abs(logs).sum(-1) < 700, pivots.prod(-1), sign(pivots).prod(-1) * exp(logs.sum(-1)))
    return (value + 0).astype(_precision(a))

def cholesky(a, /, *, upper=False):
    a = _square(a)
    return _adjoint(cholesky(_adjoint(a))).copy() if upper else _cholesky(a)[0].astype(_precision(a))

def qr(a, mode='reduced'):
    a = asarray(a)
    m, n = a.shape[-2:]
    columns = {"reduced": min(m, n), "r": min(m, n), "complete": m}[mode]
    q, r = _qr(a, columns) if n else (broadcast_to(eye(m, columns), a.shape[:-1] + (columns,)), a)
    # A value that is not finite spoils its column and all after it.
    is_spoilt = cumsum(~isfinite(a).all(-2, keepdims=True), -1) > 0
    if n:
        q = where(take(is_spoilt, minimum(arange(columns), n - 1), -1), nan, q)
    r = triu(where(is_spoilt, nan, r[..., :columns, :])).astype(_precision(a))
    return r if mode == "r" else _named(Q=q.astype(r.dtype), R=r)

def _lower(a, UPLO):
    # A matrix whose lower triangle is the one that is named.
    a = _square(a)
    return {"L": a, "U": _adjoint(a)}[UPLO.upper()]

def eigvalsh(a, UPLO='L'):
    a = _lower(a, UPLO)
    return _eigh(a, False)[0][..., 0, :].real.astype(_real_precision(a))

def eigh(a, UPLO='L'):
    a = _lower(a, UPLO)
    values, vectors = _eigh(a, True)
    return _named(eigenvalues=values[..., 0, :].real.astype(_real_precision(a)), eigenvectors=vectors.astype(_precision(a)))

def _real_if_all_are(a, values, results):
    # As in NumPy, the results are real if the matrix and all of its eigenvalues are.
    if a.dtype.kind != "c" and not values.imag.any():
        return [result.real.astype(_real_precision(a)) for result in results]
    return [result.astype(result_type(_precision(a), complex64)) for result in results]

def _balanced(a):
    # A similar matrix whose eigenvalues lose fewer digits, with the order and the scales of its rows.
    # As in LAPACK, rows and columns that isolate an eigenvalue go to the ends, and powers of 2 even out the rest.
    a, n = a.astype(result_type(a, float64)), a.shape[-1]
    links, places = (a != 0) & ~eye(n, dtype=bool), zeros(a.shape[:-1], int)
    for distance in range(n, 0, -1):
        is_left = places == 0
        links = links & is_left[..., None] & is_left[..., None, :]
        moves = where(~links.any(-2), -distance, where(~links.any(-1), distance, 0)) * is_left
        if not moves.any():
            break
        places = places + moves
    sizes, powers = where(links | eye(n, dtype=bool), np.abs(a), 0), zeros(a.shape[:-1])
    for _ in range(200):
        steps = nan_to_num(log2(sizes.sum(-1)) - log2(sizes.sum(-2)), posinf=0, neginf=0) / 4
        steps = steps * (np.abs(steps).max(-1, keepdims=True, initial=0) > 0.125)
        if not steps.any():
            break
        sizes, powers = sizes * exp2(steps[..., None, :] - steps[..., None]), powers + steps
    order, scales = argsort(places), exp2(rint(powers))
    a = a / scales[..., None] * scales[..., None, :]
    return take_along_axis(take_along_axis(a, order[..., None], -2), order[..., None, :], -1), order, scales

def eig(a):
    a = _square(a)
    balanced, order, scales = _balanced(a)
    values, vectors = _eig(balanced, True)
    if a.size:
        # A repeated eigenvalue can make the back substitution overflow or vanish. Its vector is then the null vector.
        for *at, k in argwhere(~isfinite(vectors).all(-2) | ~vectors.any(-2)).tolist():
            shifted = balanced[tuple(at)] - values[(*at, 0, k)] * eye(a.shape[-1])
            vectors[(*at, ..., k)] = svd(shifted).Vh[-1].conj()
        vectors = take_along_axis(vectors, argsort(order)[..., None], -2) * scales[..., None]
        vectors = vectors / take_along_axis(vectors, np.abs(vectors).argmax(-2, keepdims=True), -2)
    values, vectors = _real_if_all_are(a, values, [values[..., 0, :], vectors / norm(vectors, axis=-2, keepdims=True)])
    return _named(eigenvalues=values, eigenvectors=vectors)

def eigvals(a):
    a = _square(a)
    values = _eig(_balanced(a)[0], False)[0][..., 0, :]
    return _real_if_all_are(a, values, [values])[0]

def svd(a, full_matrices=True, compute_uv=True, hermitian=False):
    a = asarray(a)
    if hermitian:
        a = where(eye(_square(a).shape[-1], dtype=bool), a.real, tril(a) + _adjoint(tril(a)))
    # A tall matrix takes the least memory, so a wide one is turned.
    is_wide = a.ndim > 1 and a.shape[-2] < a.shape[-1]
    values, *vectors = _svd(_adjoint(a) if is_wide else a, "none" if not compute_uv else "full" if full_matrices else "thin")
    vectors = vectors[::-1] if is_wide else vectors
    values = values[..., 0, :].real.astype(_real_precision(a))
    if not compute_uv:
        return values
    u, v = vectors if a.size else [side + eye(*side.shape[-2:]) for side in vectors]
    return _named(U=u.astype(_precision(a)), S=values, Vh=_adjoint(v).astype(_precision(a)))

def svdvals(x, /):
    return svd(x, compute_uv=False)

def matrix_rank(A, tol=None, hermitian=False, *, rtol=None):
    A = asarray(A)
    if A.ndim < 2:
        return int(np.any(A != 0))
    values = svd(A, compute_uv=False, hermitian=hermitian)
    if tol is None:
        tol = values.max(-1, initial=0) * (max(A.shape[-2:]) * finfo(values.dtype).eps if rtol is None else rtol)
    return (values > asarray(tol)[..., None]).sum(-1)

def pinv(a, rcond=None, hermitian=False, *, rtol=1e-15):
    a = asarray(a)
    u, values, vh = svd(a, False, hermitian=hermitian)
    if rcond is None:
        rcond = max(a.shape[-2:]) * finfo(values.dtype).eps if rtol is None else rtol
    is_kept = values > asarray(rcond)[..., None] * values.max(-1, keepdims=True, initial=0)
    return _adjoint(vh) @ (where(is_kept, 1 / values, 0)[..., None] * _adjoint(u))

def lstsq(a, b, rcond=None):
    a, b = asarray(a), asarray(b)
    (m, n), dtype = a.shape, _precision(a, b)
    rcond = finfo(dtype).eps * max(m, n) if rcond is None else finfo(float64).eps / 2 if not 0 < rcond < 1 else rcond
    a = a.astype(result_type(a, float64))
    u, values, vh = svd(a, False)
    rank = int((values > rcond * values.max(initial=0)).sum())
    x = _adjoint(vh[:rank]) / values[:rank] @ (_adjoint(u[:, :rank]) @ b)
    residuals = atleast_1d((np.abs(b - a @ x) ** 2).sum(0)) if rank == n < m else zeros(0)
    real = zeros((), dtype).real.dtype
    return x.astype(dtype), residuals.astype(real), int32(rank), values.astype(real)

def cond(x, p=None):
    x = asarray(x)
    if p in (None, 2, -2):
        values = svdvals(x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
        return where(isnan(ratio), inf, ratio)
    is_singular = slogdet(x).sign == 0
    inverse = inv(where(expand_dims(is_singular, (-2, -1)), eye(x.shape[-1], dtype=x.dtype), x))
    return where(is_singular, inf, norm(x, p, (-2, -1)) * norm(inverse, p, (-2, -1)))

def tensorsolve(a, b):
    a, b = asarray(a), asarray(b)
    return solve(a.reshape(b.size, -1), b.ravel()).reshape(a.shape[b.ndim:])

def tensorinv(a, ind=2):
    a = asarray(a)
    return inv(a.reshape(math.prod(a.shape[:ind]), -1)).reshape(a.shape[ind:] + a.shape[:ind])
