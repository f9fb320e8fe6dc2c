# Element-wise functions, and what `out=`, `where=` and `dtype=` do.

@labelled
def _apply(function, out, mask, dtype, casting, /, *arguments, **named):
    if casting not in (None, "same_kind", "unsafe"):
        raise ValueError("casting must be 'same_kind' or 'unsafe'")
    if dtype is not None and np.dtype(dtype) != bool:
        for value in arguments:
            if casting != "unsafe" and not can_cast(result_type(value, dtype), dtype, "same_kind"):
                raise TypeError(f"an input cannot be cast to {np.dtype(dtype)}")
        arguments = [np.astype(value, dtype) if isinstance(value, ndarray) else asarray(value, dtype) for value in arguments]
    result = function(*arguments, **named)
    if dtype is not None and result.dtype != dtype:
        raise TypeError(f"this function does not give {np.dtype(dtype)} here")
    if isinstance(out, tuple) and len(out) == 1:
        out = out[0]
    if out is None or out is ...:
        return result if mask is None else where(_paired(mask, result), result, zeros((), result.dtype))
    if not isinstance(out, ndarray):
        raise TypeError("out must be an array")
    result, mask = _filling(result, out), _paired(_paired(mask, out), result)
    if mask is not None:
        result = where(mask, result, zeros((), result.dtype))
    result = result.astype(out.dtype) if casting == "unsafe" else _fit(result, out)
    out[...] = result if mask is None else where(mask, result, out)
    return out

@labelled
def _convert(dtype, value=0, /):
    result = array(float(value) if isinstance(value, str) else value, dtype)
    return result if result.ndim else result[()]

def _inexact(x):
    x = asarray(x)
    return x if x.dtype.kind in "fc" else x.astype(result_type(x.dtype, float16))

def _double(x):
    # Integers become `float64`, and floats stay.
    x = asarray(x)
    return x if x.dtype.kind in "fc" else x.astype(float64)

def _operand(x):
    # An array, or a Python number, which stays weak.
    return x if type(x) in (bool, int, float, complex) else asarray(x)

def _pair(x1, x2):
    dtype = result_type(_operand(x1), _operand(x2))
    return asarray(x1, dtype), asarray(x2, dtype)

def _floats(x1, x2):
    return [_real(_inexact(x)) for x in _pair(x1, x2)]

def _real(x):
    if x.dtype.kind == "c":
        raise TypeError("this is not defined for complex values")
    return x

def _whole(x):
    if x.dtype.kind not in "iub":
        raise TypeError(f"this is defined only for integers, not {x.dtype}")
    return x

def _complex(real, imag):
    # Arithmetic would spoil infinite parts and the signs of zeros.
    parts = stack(broadcast_arrays(*_floats(real, imag)), -1)
    parts = parts.astype(result_type(parts.dtype, float32))
    return parts.view(result_type(parts.dtype, complex64))[..., 0].copy()[()]

def _bits(x):
    return x.view(f"i{x.itemsize}")

def astype(x, dtype, /, *, copy=True):
    return x.astype(dtype, copy=copy)

@labelled
def nan_to_num(x, copy=True, nan=0.0, posinf=None, neginf=None):
    result = nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)
    if copy or not isinstance(x, ndarray):
        return result
    x[...] = result
    return x

@ufunc
def positive(x):
    return +asarray(x)

@ufunc
def fabs(x):
    return np.abs(_real(_inexact(x)))

@ufunc
def reciprocal(x):
    x = asarray(x)
    return 1 / x if x.dtype.kind in "fc" else where(np.abs(x) == 1, x, 0).astype(result_type(x.dtype, int8) if x.dtype == bool else x.dtype)

@ufunc
def arcsinh(x):
    x = asarray(x)
    if x.dtype.kind != "c":
        return _arcsinh(x)
    turned = arcsin(_complex(-x.imag, x.real))
    return _complex(turned.imag, -turned.real)

@ufunc
def arccosh(x):
    x = asarray(x)
    if x.dtype.kind != "c":
        return _arccosh(x)
    turned = arccos(x)
    return _complex(np.abs(turned.imag), copysign(turned.real, x.imag))

@ufunc
def arctanh(x):
    x = asarray(x)
    if x.dtype.kind != "c":
        return _arctanh(x)
    turned = arctan(_complex(-x.imag, x.real))
    return _complex(turned.imag, -turned.real)

asinh = arcsinh
acosh = arccosh
atanh = arctanh
bitwise_invert = invert
bitwise_left_shift = left_shift
bitwise_right_shift = right_shift

@ufunc
def signbit(x):
    return _bits(_real(_inexact(x))) < 0

@ufunc
def copysign(x1, x2):
    x1, x2 = _floats(x1, x2)
    return where(signbit(x1) == signbit(x2), x1, -x1)

@ufunc
def fmod(x1, x2):
    x1, x2 = _pair(x1, x2)
    if x1.dtype.kind == "f":
        return copysign(np.abs(x1) % np.abs(x2), x1)
    rest = x1 % x2
    return where((rest != 0) & ((x1 < 0) != (x2 < 0)), rest - x2, rest)

@ufunc
def float_power(x1, x2):
    dtype = result_type(_operand(x1), _operand(x2), float64)
    return power(asarray(x1, dtype), asarray(x2, dtype))

@ufunc
def heaviside(x1, x2):
    x1, x2 = _floats(x1, x2)
    return where(x1 == 0, x2, where(isnan(x1), x1, x1 > 0))

@ufunc
def logaddexp2(x1, x2):
    x1, x2 = _floats(x1, x2)
    return where(x1 == x2, x1 + 1, maximum(x1, x2) + log1p(exp2(-np.abs(x1 - x2))) / math.log(2))

@ufunc
def nextafter(x1, x2):
    x1, x2 = _floats(x1, x2)
    away = ((x1 < x2) == (x1 > 0)).astype(int8) * 2 - 1
    stepped = where(x1 == 0, copysign(finfo(x1.dtype).smallest_subnormal, x2), (_bits(x1) + away).view(x1.dtype))
    return where(isnan(x1) | isnan(x2), nan, where(x1 == x2, x2, stepped))

@ufunc
def spacing(x):
    x = _inexact(x)
    return where(isinf(x), nan, nextafter(x, where(x < 0, -inf, inf).astype(x.dtype)) - x)

@ufunc
def ldexp(x1, x2):
    x1 = float16(x1) if type(x1) in (bool, int) and type(x2) is not int else x1
    x1, x2 = _real(_inexact(x1)), clip(_whole(asarray(x2)).astype(int64), -3000, 3000)
    third = trunc(x2 / 3)
    return (x1.astype(float64) * exp2(x2 - 2 * third) * exp2(third) * exp2(third)).astype(x1.dtype)

def frexp(x, /):
    x = _real(_inexact(x))
    wide = x.astype(float64)
    is_tiny = np.abs(wide) < 2.0 ** -1000
    field = _bits(where(is_tiny, wide * 2.0 ** 100, wide)) >> 52 & 2047
    exponent = where(isfinite(x) & (x != 0), field - 1022 - 100 * is_tiny, 0).astype(int32)
    return ldexp(x, -exponent), exponent

def modf(x, /):
    x = _real(_inexact(x))
    return copysign(where(isinf(x), 0, x - trunc(x)), x), trunc(x)

@labelled
def divmod(x1, x2, /):
    return floor_divide(x1, x2), remainder(x1, x2)

@ufunc
def gcd(x1, x2):
    a, b = broadcast_arrays(*[np.abs(_whole(x)) for x in _pair(x1, x2)])
    while b.any():
        a, b = where(b == 0, a, b), a % b
    return np.abs(a)

@ufunc
def lcm(x1, x2):
    x1, x2 = _pair(x1, x2)
    return np.abs(x1) // gcd(x1, x2) * np.abs(x2)

@ufunc
def bitwise_count(x):
    x = np.abs(_whole(asarray(x)))
    x = x.view(f"u{x.itemsize}")
    return sum([x >> shift & 1 for shift in range(8 * x.itemsize)]).astype(uint8)

def sinc(x):
    x = pi * asarray(x)
    return where(x == 0, 1, sin(x) / x)

def i0(x):
    # The power series, and beyond 25 the asymptotic one.
    x = _real(_double(x))
    size = np.abs(x).astype(float64)
    near = far = 1.0
    for k in range(50, 0, -1):
        near = 1 + near * (size / (2 * k)) ** 2
    for k in range(20, 0, -1):
        far = 1 + far * ((2 * k - 1) ** 2 / (8 * k)) / size
    return where(size < 25, near, exp(size) * far / sqrt(2 * pi * size)).astype(x.dtype)

def isreal(x):
    return imag(x) == 0

def iscomplex(x):
    return imag(x) != 0

def iscomplexobj(x):
    return asarray(x).dtype.kind == "c"

def isrealobj(x):
    return not iscomplexobj(x)

def isscalar(element):
    return isinstance(element, (int, float, complex, str, generic))

def real_if_close(a, tol=100):
    a = asarray(a)
    if a.dtype.kind != "c":
        return a
    return a.real if np.all(np.abs(a.imag) < (tol * finfo(a.dtype).eps if tol > 1 else tol)) else a

def allclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False):
    return bool(np.all(isclose(a, b, rtol, atol, equal_nan)))

def array_equal(a1, a2, equal_nan=False):
    a1, a2 = asarray(a1), asarray(a2)
    return a1.shape == a2.shape and bool(np.all((a1 == a2) | (isnan(a1) & isnan(a2)) if equal_nan else a1 == a2))

def array_equiv(a1, a2):
    a1, a2 = asarray(a1), asarray(a2)
    fits = all([m == n or 1 in (m, n) for m, n in zip(a1.shape[::-1], a2.shape[::-1])])
    return fits and bool(np.all(a1 == a2))

def unwrap(p, discont=None, axis=-1, *, period=6.283185307179586):
    p = moveaxis(p, axis, -1)
    steps = diff(p)
    dtype = result_type(steps, period)
    is_whole = dtype.kind in "iu"
    half = period // 2 if is_whole else period / 2
    wrapped = (steps + half) % period - half
    if not is_whole or period % 2 == 0:
        wrapped = where((wrapped == -half) & (steps > 0), half, wrapped)
    correction = where(np.abs(steps) < (period / 2 if discont is None else discont), 0, wrapped - steps)
    result = concatenate([p[..., :1], p[..., 1:] + correction.cumsum(-1)], -1)
    return moveaxis(result.astype(dtype), -1, axis)

def errstate(**actions):
    for name, action in actions.items():
        if name not in ("all", "divide", "over", "under", "invalid") or action not in ("ignore", "warn", "print", None):
            raise ValueError(f"{name}={action!r} is not supported; nothing here raises or warns for a float")

def seterr(**actions):
    errstate(**actions)
    return {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}

def set_printoptions(**options):
    # The layout of `print` is fixed, and no value depends on it.
    pass

printoptions = set_printoptions

def binary_repr(num, width=None):
    num = int(num)
    if width is not None and (num if num >= 0 else 2 * ~num + 1).bit_length() > width:
        raise ValueError(f"{num} does not fit {width} bits")
    return f"{num:b}" if width is None else f"{num % 2 ** width:0{width}b}"

def promote_types(type1, type2):
    return result_type(dtype(type1), dtype(type2))

def can_cast(from_, to, casting='safe'):
    from_, to = result_type(from_), dtype(to)
    return {
        "no": from_ == to,
        "equiv": from_ == to,
        "safe": result_type(from_, to) == to,
        "same_kind": "buifc".index(from_.kind) <= "buifc".index(to.kind),
        "unsafe": True,
    }[casting]

def isdtype(dtype, kind):
    if isinstance(kind, tuple):
        return any([isdtype(dtype, one) for one in kind])
    kinds = {"bool": "b", "signed integer": "i", "unsigned integer": "u", "integral": "iu", "real floating": "f", "complex floating": "c", "numeric": "iufc"}
    return dtype.kind in kinds[kind] if isinstance(kind, str) else dtype == kind
