# Fourier transforms, for NumPy and for SciPy. All are computed in double precision.

def _resized(a, n):
    return a[..., :n] if n <= a.shape[-1] else pad(a, {-1: (0, n - a.shape[-1])})

def _transform(transform, a, n, axis, norm):
    # `n` is the length of the signal, of whose spectrum "irfft" is given half.
    a = _double(moveaxis(a, axis, -1))
    if n is None:
        n = 2 * (a.shape[-1] - 1) if transform == "irfft" else a.shape[-1]
    if n < 1:
        raise ValueError(f"a transform needs 1 point or more, not {n}")
    is_inverse, dtype = transform[0] == "i", result_type(a.dtype, complex64)
    divisor = {"backward": n if is_inverse else 1, "ortho": math.sqrt(n), "forward": 1 if is_inverse else n}[norm or "backward"]
    result = _fourier(_resized(a, n // 2 + 1 if transform == "irfft" else n), transform, n)
    result = result if divisor == 1 else result * (1 / divisor)
    return moveaxis(result.astype(a.real.dtype if transform == "irfft" else dtype), -1, axis)

def _opposite(norm):
    return {"backward": "forward", "ortho": "ortho", "forward": "backward"}[norm or "backward"]

def fft(a, n=None, axis=-1, norm=None, *, workers=None):
    return _transform("fft", a, n, axis, norm)

def ifft(a, n=None, axis=-1, norm=None, *, workers=None):
    return _transform("ifft", a, n, axis, norm)

def rfft(a, n=None, axis=-1, norm=None, *, workers=None):
    return _transform("rfft", _real(asarray(a)), n, axis, norm)

def irfft(a, n=None, axis=-1, norm=None, *, workers=None):
    return _transform("irfft", a, n, axis, norm)

def hfft(a, n=None, axis=-1, norm=None, *, workers=None):
    return irfft(_double(a).conj(), n, axis, _opposite(norm))

def ihfft(a, n=None, axis=-1, norm=None, *, workers=None):
    return rfft(a, n, axis, _opposite(norm)).conj()

def _steps(a, s, axes):
    # Each axis with its length, which is None where it is not given.
    axes = _listed(range(ndim(a)) if axes is None and s is None else range(-len(s), 0) if axes is None else axes)
    if s is not None and len(s) != len(axes):
        raise ValueError("s and axes must be as long as each other")
    return [(size(a, axis) if n == -1 else n, axis) for n, axis in zip([None] * len(axes) if s is None else s, axes)]

def _each_axis(transform, a, steps, norm):
    for n, axis in steps[::-1]:
        a = transform(a, n, axis, norm)
    return a

def fftn(a, s=None, axes=None, norm=None, *, workers=None):
    return _each_axis(fft, a, _steps(a, s, axes), norm)

def ifftn(a, s=None, axes=None, norm=None, *, workers=None):
    return _each_axis(ifft, a, _steps(a, s, axes), norm)

def rfftn(a, s=None, axes=None, norm=None, *, workers=None):
    *others, last = _steps(a, s, axes)
    return _each_axis(fft, rfft(a, *last, norm), others, norm)

def irfftn(a, s=None, axes=None, norm=None, *, workers=None):
    *others, last = _steps(a, s, axes)
    return irfft(_each_axis(ifft, a, others, norm), *last, norm)

def fft2(a, s=None, axes=(-2, -1), norm=None, *, workers=None):
    return fftn(a, s, axes, norm)

def ifft2(a, s=None, axes=(-2, -1), norm=None, *, workers=None):
    return ifftn(a, s, axes, norm)

def rfft2(a, s=None, axes=(-2, -1), norm=None, *, workers=None):
    return rfftn(a, s, axes, norm)

def irfft2(a, s=None, axes=(-2, -1), norm=None, *, workers=None):
    return irfftn(a, s, axes, norm)

def fftfreq(n, d=1.0):
    return ((arange(n) + n // 2) % n - n // 2) * (1.0 / (n * d))

def rfftfreq(n, d=1.0):
    return arange(n // 2 + 1) * (1.0 / (n * d))

def fftshift(x, axes=None):
    axes = _axes(axes, ndim(x))
    return roll(x, [size(x, axis) // 2 for axis in axes], axes)

def ifftshift(x, axes=None):
    axes = _axes(axes, ndim(x))
    return roll(x, [-(size(x, axis) // 2) for axis in axes], axes)

def _trigonometric(is_sine, is_inverse, x, type, n, axis, norm):
    # Every type is a sum of x[j] cos(pi (j + a) (k + b) / half), or of sines: a part of a shifted transform of twice `half` points.
    x = _double(moveaxis(x, axis, -1))
    if x.dtype.kind == "c":
        return moveaxis(_complex(*[_trigonometric(is_sine, is_inverse, part, type, n, -1, norm) for part in (x.real, x.imag)]), -1, axis)
    n, whole = x.shape[-1] if n is None else n, int(is_sine)
    a, b = {1: (whole, whole), 2: (0.5, whole), 3: (whole, 0.5), 4: (0.5, 0.5)}[type][::-1 if is_inverse else 1]
    half, places, norm = n + (2 * whole - 1) * (type == 1), arange(n), _opposite(norm) if is_inverse else norm or "backward"
    if min(n, half) < 1:
        raise ValueError(f"this transform needs more than {n} points")
    # A point on an axis of symmetry has no mirror image, and so counts half.
    weights, gains = [where((places + shift) % half == 0, 0.5, 1.0) for shift in (a, b)]
    scale = {"backward": 2, "ortho": sqrt(2 * gains / half), "forward": 1 / half}[norm]
    turned = _resized(x, n) * ((sqrt(weights) if norm == "ortho" else weights) * exp(-1j * pi * b / half * places))
    sums = fft(turned, 2 * half)[..., :n] * exp(-1j * pi * a / half * (places + b))
    return moveaxis(((-sums.imag if is_sine else sums.real) * scale).astype(result_type(x.dtype, float32)), -1, axis)

def dct(x, type=2, n=None, axis=-1, norm=None, *, workers=None):
    return _trigonometric(False, False, x, type, n, axis, norm)

def idct(x, type=2, n=None, axis=-1, norm=None, *, workers=None):
    return _trigonometric(False, True, x, type, n, axis, norm)

def dst(x, type=2, n=None, axis=-1, norm=None, *, workers=None):
    return _trigonometric(True, False, x, type, n, axis, norm)

def idst(x, type=2, n=None, axis=-1, norm=None, *, workers=None):
    return _trigonometric(True, True, x, type, n, axis, norm)

def _each_axis_of_type(transform, x, type, s, axes, norm):
    return _each_axis(lambda a, *settings: transform(a, type, *settings), x, _steps(x, s, axes), norm)

def dctn(x, type=2, s=None, axes=None, norm=None, *, workers=None):
    return _each_axis_of_type(dct, x, type, s, axes, norm)

def idctn(x, type=2, s=None, axes=None, norm=None, *, workers=None):
    return _each_axis_of_type(idct, x, type, s, axes, norm)

def dstn(x, type=2, s=None, axes=None, norm=None, *, workers=None):
    return _each_axis_of_type(dst, x, type, s, axes, norm)

def idstn(x, type=2, s=None, axes=None, norm=None, *, workers=None):
    return _each_axis_of_type(idst, x, type, s, axes, norm)

def next_fast_len(target, real=False):
    # The least length from `target` on that has only small prime factors.
    lengths = [1]
    for factor in (2, 3, 5) if real else (2, 3, 5, 7, 11):
        for length in lengths:
            if length < target:
                lengths.append(length * factor)
    return min([length for length in lengths if length >= target]) if target else 0
