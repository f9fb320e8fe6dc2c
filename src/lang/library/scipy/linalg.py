# The common functions of `scipy.linalg`, which are made of NumPy's.

inv = numpy.linalg.inv
svdvals = numpy.linalg.svdvals

def _matrix(a):
    # In the dtype of a result.
    a = _double(a)
    if a.ndim != 2:
        raise ValueError(f"one matrix is needed, not shape {list(a.shape)}")
    return a.astype(result_type(a, float32))

def norm(a, ord=None, axis=None, keepdims=False):
    a = asarray(a)
    if a.ndim == 1 and a.size and a.dtype.kind in "fc" and ord in (None, 2) and axis is None and not keepdims:
        # As in BLAS, the squares of a vector neither overflow nor vanish.
        top = np.abs(a).max()
        scale = where((top > 0) & isfinite(top), top, 1)[()]
        return scale * linalg.norm(a / scale)
    return linalg.norm(a, ord, axis, keepdims)

def det(a):
    return linalg.det(asarray(a, result_type(asarray(a), float64)))

def solve(a, b, lower=False, *, assume_a=None):
    a = _matrix(a)
    if assume_a not in (None, "gen", "general"):
        half = tril(a, -1) if lower else triu(a, 1)
        mirrored = {"sym": half.T, "symmetric": half.T, "her": half.T.conj(), "hermitian": half.T.conj(), "pos": half.T.conj(), "positive definite": half.T.conj()}
        a = half + diag(diag(a) if assume_a.startswith("sym") else diag(a).real) + mirrored[assume_a]
    return linalg.solve(a, b)

def _transposed(a, trans):
    return {0: a, "N": a, 1: a.T, "T": a.T, 2: a.T.conj(), "C": a.T.conj()}[trans]

def solve_triangular(a, b, trans=0, lower=False, unit_diagonal=False):
    a = (tril if lower else triu)(_matrix(a))
    if unit_diagonal:
        fill_diagonal(a, 1)
    a, b = _transposed(a, trans), asarray(b)
    # An upper triangle is solved without exchanging rows, which is plain substitution.
    is_lower = bool(lower) == (trans in (0, "N"))
    rows = -min(b.ndim, 2)
    return flip(linalg.solve(a[::-1, ::-1], flip(b, rows)), rows).copy() if is_lower else linalg.solve(a, b)

def solve_banded(l_and_u, ab, b):
    (below, above), ab = l_and_u, _matrix(ab)
    if len(ab) != below + above + 1:
        raise ValueError(f"ab must have {below + above + 1} rows")
    columns = arange(ab.shape[1])
    bands = above + columns[:, None] - columns
    return linalg.solve(where((bands >= 0) & (bands < len(ab)), ab[clip(bands, 0, len(ab) - 1), columns], 0), b)

def cholesky(a, lower=False):
    return linalg.cholesky(a, upper=not lower)

def cho_factor(a, lower=False):
    factor = cholesky(a, lower)
    is_used = tri(factor.shape[-1], dtype=bool)
    return where(is_used if lower else is_used.T, factor, asarray(a, factor.dtype)), lower

def cho_solve(c_and_lower, b):
    c, lower = c_and_lower
    first, second = ("N", "C") if lower else ("C", "N")
    return solve_triangular(c, solve_triangular(c, b, first, lower), second, lower)

def lu_factor(a):
    # Gaussian elimination with LAPACK's choice of pivots.
    a = _matrix(a)
    pivots = zeros(min(a.shape), int32)
    for k in range(len(pivots)):
        pivots[k] = row = k + int((np.abs(a[k:, k].real) + np.abs(a[k:, k].imag)).argmax())
        a[[k, row]] = a[[row, k]]
        if a[k, k] != 0:
            a[k + 1:, k] /= a[k, k]
        a[k + 1:, k + 1:] -= np.outer(a[k + 1:, k], a[k, k + 1:])
    return a, pivots

def _row_order(pivots, rows):
    order = list(range(rows))
    for k, row in enumerate(pivots.tolist()):
        order[k], order[row] = order[row], order[k]
    return array(order)

def lu(a, permute_l=False):
    both, pivots = lu_factor(a)
    rows, steps = len(both), len(pivots)
    lower, upper = tril(both[:, :steps], -1) + eye(rows, steps, dtype=both.dtype), triu(both[:steps])
    places = argsort(_row_order(pivots, rows))
    return (lower[places], upper) if permute_l else (eye(rows, dtype=both.real.dtype)[places], lower, upper)

def lu_solve(lu_and_piv, b, trans=0):
    both, pivots = lu_and_piv
    order, rows = _row_order(pivots, len(both)), -min(ndim(b), 2)
    if trans == 0:
        return solve_triangular(both, solve_triangular(both, take(b, order, rows), 0, True, True))
    return take(solve_triangular(both, solve_triangular(both, b, trans), trans, True, True), argsort(order), rows)

def qr(a, *, mode='full'):
    q, r = linalg.qr(a, {"full": "complete", "r": "complete", "economic": "reduced"}[mode])
    return (r,) if mode == "r" else (q, r)

def svd(a, full_matrices=True, compute_uv=True):
    result = linalg.svd(a, full_matrices, compute_uv)
    return tuple(result) if compute_uv else result

def eigvals(a):
    values = linalg.eigvals(a)
    return values.astype(result_type(values, complex64))

def eig(a):
    values, vectors = linalg.eig(a)
    return values.astype(result_type(values, complex64)), vectors

def eigh(a, b=None, *, lower=True, eigvals_only=False, subset_by_index=None):
    a = _matrix(a) if lower else _matrix(a).T.conj()
    if b is not None:
        # The Cholesky factor of `b` turns the general problem into a plain one.
        factor = linalg.cholesky(_matrix(b) if lower else _matrix(b).T.conj())
        half = solve_triangular(factor, tril(a) + tril(a, -1).T.conj(), lower=True)
        a = solve_triangular(factor, half.T.conj(), lower=True)
    if subset_by_index is not None and not 0 <= subset_by_index[0] <= subset_by_index[1] < len(a):
        raise ValueError(f"subset_by_index must ascend from 0 to at most {len(a) - 1}")
    kept = slice(None) if subset_by_index is None else slice(subset_by_index[0], subset_by_index[1] + 1)
    if eigvals_only:
        return linalg.eigvalsh(a)[kept]
    values, vectors = linalg.eigh(a)
    return values[kept], (vectors if b is None else solve_triangular(factor, vectors, "C", True))[:, kept]

def eigvalsh(a, b=None, *, lower=True, subset_by_index=None):
    return eigh(a, b, lower=lower, eigvals_only=True, subset_by_index=subset_by_index)

def pinv(a, *, rtol=None):
    return linalg.pinv(a, rtol=rtol)

def lstsq(a, b, cond=None):
    a = _matrix(a)
    x, residuals, rank, values = linalg.lstsq(a, b, finfo(a.dtype).eps if cond is None else cond)
    return x, residuals[0] if ndim(b) == 1 and len(residuals) else residuals, int(rank), values

def _rank(lengths, values, rcond):
    return int((values > values.max(initial=0) * (finfo(values.dtype).eps * max(lengths) if rcond is None else rcond)).sum())

def null_space(A, rcond=None):
    _, values, vh = svd(_matrix(A))
    return vh[_rank(shape(A), values, rcond):].T.conj()

def orth(A, rcond=None):
    u, values, _ = svd(_matrix(A), False)
    return u[:, :_rank(shape(A), values, rcond)]

def expm(A):
    # Higham's scaling and squaring: the Padé approximant of degree 13 is exact to rounding up to a norm of 5.37.
    given = _matrix(A)
    a = given.astype(result_type(given, float64))
    squarings = math.ceil(math.log2(max(float(norm(a, 1)) / 5.37, 1)))
    a = a / 2.0 ** squarings
    term = denominator = eye(len(a))
    odd = 0
    for k in range(1, 14):
        term = term @ a * ((14 - k) / (k * (27 - k)))
        odd, denominator = odd + k % 2 * term, denominator + (-1) ** k * term
    # The ones of the diagonal are kept apart while they would swallow the rest.
    units, rest = ones(len(a)), linalg.solve(denominator, 2 * odd)
    for _ in range(squarings):
        moved = units * (np.abs(1 + diag(rest)) < 0.5)
        units, rest = units - moved, rest + diag(moved)
        rest = (units[:, None] + units) * rest + rest @ rest
    return (rest + diag(units)).astype(given.dtype)

def _listed_values(values):
    if ndim(values) > 1:
        raise ValueError("a list of values is needed, not a batch of them")
    return atleast_1d(values)

def toeplitz(c, r=None):
    c = _listed_values(c)
    r = _conjugate(c) if r is None else _listed_values(r)
    return sliding_window_view(concatenate([c[::-1], r[1:]]), len(r))[::-1].copy()

def circulant(c):
    return toeplitz(c, roll(flip(c), 1))

def hankel(c, r=None):
    c = _listed_values(c)
    r = zeros_like(c) if r is None else _listed_values(r)
    return sliding_window_view(concatenate([c, r[1:]]), len(r)).copy()

def hilbert(n):
    return 1.0 / (1 + arange(n) + arange(n)[:, None])

def hadamard(n, dtype=int):
    if n < 1 or n & (n - 1):
        raise ValueError("n must be a power of 2")
    return where(bitwise_count(arange(n) & arange(n)[:, None]) % 2, -1, 1).astype(dtype)

def block_diag(*arrs):
    blocks, rows, start = [atleast_2d(a) for a in arrs], [], 0
    width = sum([a.shape[-1] for a in blocks])
    for a in blocks:
        rows.append(pad(a, {-1: (start, width - start - a.shape[-1])}))
        start += a.shape[-1]
    return concatenate(rows, -2)
