# Polynomials as lists of coefficients, with the highest power first.

def polyval(p, x):
    x = asarray(x)
    y = zeros_like(x)
    for coefficient in asarray(p):
        y = y * x + coefficient
    return y

def _aligned(a1, a2):
    a1, a2 = atleast_1d(a1, a2)
    n = max(len(a1), len(a2))
    return pad(a1, (n - len(a1), 0)), pad(a2, (n - len(a2), 0))

def polyadd(a1, a2):
    return add(*_aligned(a1, a2))

def polysub(a1, a2):
    return subtract(*_aligned(a1, a2))

def polymul(a1, a2):
    trimmed = [trim_zeros(a, "f") if a.any() else a[:1] for a in atleast_1d(a1, a2)]
    return convolve(*trimmed)

def polydiv(u, v):
    u, v = atleast_1d(u) + 0.0, atleast_1d(v) + 0.0
    rest = u.astype(result_type(u, v))
    quotient = zeros(max(len(u) - len(v) + 1, 1), rest.dtype)
    for k in range(len(u) - len(v) + 1):
        quotient[k] = rest[k] * (1 / v[0])
        rest[k:k + len(v)] -= quotient[k] * v
    while len(rest) > 1 and np.abs(rest[0]) <= 1e-8:
        rest = rest[1:]
    return quotient, rest

def polyder(p, m=1):
    if m < 0:
        raise ValueError("the order of a derivative is 0 or more")
    p = asarray(p)
    for _ in range(m):
        p = p[:-1] * arange(len(p) - 1, 0, -1)
    return p

def polyint(p, m=1, k=None):
    p, constants = asarray(p), zeros(m) if k is None else atleast_1d(k)
    for constant in broadcast_to(constants, m) if len(constants) == 1 else [constants[at] for at in range(m)]:
        p = append(p / arange(len(p), 0, -1), constant)
    return p

def poly(seq_of_zeros):
    zeros = atleast_1d(seq_of_zeros)
    zeros = _double(linalg.eigvals(zeros) if zeros.ndim == 2 else zeros)
    if len(zeros) == 0:
        return 1.0
    p = ones(1, zeros.dtype)
    for zero in zeros:
        p = convolve(p, array([1, -zero], zeros.dtype))
    is_real = p.dtype.kind == "c" and np.all(sort_complex(zeros) == sort_complex(zeros.conj()))
    return p.real.copy() if is_real else p

def roots(p):
    p = trim_zeros(_double(atleast_1d(p)), "f")
    leading = trim_zeros(p, "b")
    found = zeros(0)
    if len(leading) > 1:
        companion = eye(len(leading) - 1, k=-1, dtype=p.dtype)
        companion[0] = -leading[1:] / leading[0]
        found = linalg.eigvals(companion)
        found = found[lexsort([-found.imag, -np.abs(found)])]
    return concatenate([found, zeros(len(p) - len(leading), found.dtype)])

def polyfit(x, y, deg, rcond=None, full=False, w=None, cov=False):
    x, y = asarray(x) + 0.0, asarray(y) + 0.0
    rcond = len(x) * finfo(x.dtype).eps if rcond is None else rcond
    design = vander(x, int(deg) + 1)
    if w is not None:
        design, y = design * asarray(w)[:, None], (y.T * asarray(w)).T
    scale = sqrt((design * design).sum(0))
    design = design / scale
    fit, residuals, rank, values = linalg.lstsq(design, y, rcond)
    fit = (fit.T / scale).T
    if full or not cov:
        return (fit, residuals, rank, values, rcond) if full else fit
    if cov != "unscaled" and len(x) <= deg + 1:
        raise ValueError("a covariance needs more points than coefficients")
    unscaled = linalg.inv(design.T @ design) / outer(scale, scale)
    factor = 1 if cov == "unscaled" else residuals / (len(x) - deg - 1)
    return fit, (unscaled if y.ndim == 1 else unscaled[..., None]) * factor

def poly1d(c_or_r, r=False):
    c = atleast_1d(poly(c_or_r) if r else c_or_r)
    if c.ndim > 1:
        raise ValueError("the coefficients must have one axis")
    c = trim_zeros(c, "f") if c.any() else zeros(1, c.dtype)
    return _record(
        __class__="poly1d", __call__=lambda x: polyval(c, x), c=c, coef=c, coeffs=c, coefficients=c, order=len(c) - 1,
        get_r=lambda: roots(c), get_roots=lambda: roots(c),
        deriv=lambda m=1: poly1d(polyder(c, m)), integ=lambda m=1, k=0: poly1d(polyint(c, m, k)),
    )
