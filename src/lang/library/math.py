# The functions of `math` on integers and on iterables.

def prod(iterable, /, *, start=1):
    for item in iterable:
        start = start * item
    return start

def fsum(iterable, /):
    # Partial sums that do not overlap hold the total exactly.
    partials = []
    for x in map(float, iterable):
        kept = []
        for y in partials:
            if abs(x) < abs(y):
                x, y = y, x
            high = x + y
            low = y - (high - x) if isfinite(high) else 0.0
            if low:
                kept.append(low)
            x = high
        partials = kept + [x]
    return sum(partials, 0.0)

def isclose(a, b, *, rel_tol=1e-09, abs_tol=0.0):
    a, b = float(a), float(b)
    if a == b or isinf(a) or isinf(b):
        return a == b
    return abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)

def _natural(n):
    if not isinstance(n, (int, integer)) or n < 0:
        raise ValueError("an integer of 0 or more is needed")
    return int(n)

def factorial(n, /):
    return prod(range(2, _natural(n) + 1))

def perm(n, k=None, /):
    n, k = _natural(n), _natural(n if k is None else k)
    return prod(range(n - k + 1, n + 1)) if k <= n else 0

def comb(n, k, /):
    n, k = _natural(n), _natural(k)
    ways = int(k <= n)
    for taken in range(min(k, n - k)):
        ways = ways * (n - taken) // (taken + 1)
    return ways

def gcd(*integers):
    a = 0
    for b in integers:
        b = _natural(abs(b))
        while b:
            a, b = b, a % b
    return a

def lcm(*integers):
    a = 1
    for b in integers:
        a = a and b and a // gcd(a, b) * _natural(abs(b))
    return int(a)

def isqrt(n, /):
    n = _natural(n)
    root = int(sqrt(n) * (1 + 1e-15)) + 1
    while root > 0 and root > n // root:
        root = (root + n // root) // 2
    return root

def dist(p, q, /):
    if len(p) != len(q):
        raise ValueError("both points must have as many coordinates")
    return hypot(*[float(a) - float(b) for a, b in zip(p, q)])

def modf(x, /):
    x = float(x)
    whole = copysign(float(trunc(x)), x) if abs(x) < 2.0 ** 53 else x
    return copysign(0.0 if isinf(x) else x - whole, x), whole

def frexp(x, /):
    mantissa, exponent = np.frexp(float(x))
    return float(mantissa), int(exponent)

def ulp(x, /):
    x = abs(float(x))
    return 2.0 ** max(frexp(x)[1] - 53 if x else -1074, -1074) if isfinite(x) else x
