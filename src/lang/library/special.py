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
