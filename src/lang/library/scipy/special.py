# The functions of `scipy.special` that are formulas.

def _wide(x):
    # SciPy computes `float32` as it is, and all else in `float64`.
    x = _real(asarray(x))
    return x if x.dtype == float32 else x.astype(float64)

def _in_double(function, x):
    x = _wide(x)
    return function(x.astype(float64)).astype(x.dtype)

@ufunc
def ndtr(x):
    return _in_double(lambda x: erfc(-x / math.sqrt(2)) / 2, x)

def _lower_quantile(p):
    # For p up to a half: the estimate 26.2.23 of Abramowitz and Stegun, and three steps of Halley's method.
    t = sqrt(-2 * log(p))
    x = (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) - t
    for _ in range(3):
        excess = where(p > 0.25, erf(x / math.sqrt(2)) / 2 - (p - 0.5), ndtr(x) - p)
        step = excess * exp(x * x / 4) * exp(x * x / 4) * math.sqrt(2 * pi)
        x = x - step / (1 + x * step / 2)
    return where(p == 0, -inf, where(p == 0.5, 0, x))

@ufunc
def ndtri(y):
    return _in_double(lambda p: where(p > 0.5, -1, 1) * _lower_quantile(minimum(p, 1 - p)), y)

def _erfinv(y):
    x = -_lower_quantile((1 - np.abs(y)) / 2) / math.sqrt(2)
    # Near 0 the subtraction has lost digits, which a step of Newton's method restores.
    polished = x - (erf(x) - np.abs(y)) * exp(x * x) * (math.sqrt(pi) / 2)
    return copysign(where(np.abs(y) < 0.5, polished, x), y)

@ufunc
def erfinv(y):
    return _in_double(_erfinv, y)

def _digamma(x):
    # Reflection, ten steps of the recurrence, and the asymptotic series.
    z = where(x < 0, 1 - x, x)
    far = z + 10
    series = polyval([1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12, 0], 1 / far ** 2)
    value = log(far) - 0.5 / far - series - sum([1 / (z + k) for k in range(10)])
    return where(x < 0, where(x == floor(x), nan, value - pi / tan(pi * (x - np.round(x)))), value)

@ufunc
def digamma(z):
    return _in_double(_digamma, z)

psi = digamma

@ufunc
def logit(x):
    return _in_double(lambda p: where(np.abs(p - 0.5) < 0.2, log1p(2 * p - 1) - log1p(1 - 2 * p), log(p / (1 - p))), x)

@ufunc
def xlogy(x, y):
    x, y = [value if value.dtype.kind == "c" else _wide(value) for value in _pair(x, y)]
    return where((x == 0) & ~isnan(y), 0, x * log(y))

@ufunc
def entr(x):
    x = _wide(x)
    return where(x < 0, -inf, where(x == 0, 0, -x * log(x)))

@ufunc
def rel_entr(x, y):
    x, y = [_wide(value) for value in _pair(x, y)]
    logarithm = where(np.abs(x - y) < y / 2, log1p((x - y) / y), log(x) - log(y))
    value = where((x > 0) & (y > 0), x * logarithm, where((x == 0) & (y >= 0), zeros((), x.dtype), inf))
    return where(isnan(x) | isnan(y), nan, value)

@ufunc
def log_expit(x):
    return -logaddexp(0, -_wide(x))

@ufunc
def betaln(a, b):
    a, b = [_wide(value) for value in _pair(a, b)]
    dtype, a, b = a.dtype, maximum(a, b).astype(float64), minimum(a, b).astype(float64)
    # For a large `a` the two logarithms would cancel, so their difference comes from Stirling's series.
    series = lambda x: (1 / 12 - (1 / 360 - 1 / (1260 * x * x)) / (x * x)) / x
    far = b - b * log(a + b) - (a - 0.5) * log1p(b / a) + series(a) - series(a + b)
    return (gammaln(b) + where((a > 100) & (b > 0), far, gammaln(a) - gammaln(a + b))).astype(dtype)

@ufunc
def beta(a, b):
    if np.any((asarray(a) <= 0) | (asarray(b) <= 0)):
        raise ValueError("only arguments above 0 are supported")
    return exp(betaln(a, b))

def factorial(n, exact=False):
    if exact:
        return (math.factorial(n) if n >= 0 else 0) if ndim(n) == 0 else vectorize(lambda one: factorial(one, True), [int64])(n)
    # Up to 22 the factorial of an integer is exact as a float.
    n, table = asarray(n, float64), cumprod(maximum(arange(23.0), 1))
    is_listed = (n == floor(n)) & (n >= 0) & (n < len(table))
    return where(n < 0, 0.0, where(is_listed, take(table, where(is_listed, n, 0).astype(int)), gamma(n + 1)))

@ufunc
def binom(x, y):
    dtype = _wide(_pair(x, y)[0]).dtype
    n, k = broadcast_arrays(asarray(x, float64), asarray(y, float64))
    if np.any((n < 0) | (k < 0) | (k != floor(k)) | ((n != floor(n)) & (k > n))):
        raise ValueError("y must be whole, both must be 0 or more, and an x that is not whole must be above y")
    # As in SciPy, a short product keeps small results exact.
    is_beyond, k = k > n, where(n == floor(n), minimum(k, n - k), k)
    product = ones(n.shape)
    for i in range(1, min(int(k.max(initial=0)), 19) + 1):
        product = where(i <= k, product * (n - k + i) / i, product)
    return where(is_beyond, 0.0, where(k < 20, product, exp(-betaln(1 + n - k, 1 + k)) / (n + 1))).astype(dtype)

def comb(N, k, *, exact=False, repetition=False):
    if repetition:
        return comb(where(equal(k, 0) & equal(N, 0), 0, (N + k if exact else add(N, multiply(k, 1.0))) - 1), k, exact=exact)
    if exact:
        return math.comb(N, k) if min(N, k) >= 0 else 0
    is_valid = greater_equal(N, k) & greater_equal(k, 0)
    return where(is_valid, binom(where(is_valid, N, 0), where(is_valid, k, 0)), 0.0)

def perm(N, k, exact=False):
    return (math.perm(N, k) if min(N, k) >= 0 else 0) if exact else comb(N, k) * factorial(minimum(k, N))
