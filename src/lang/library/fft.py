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
    return moveaxis(result.astype(zeros((), dtype).real.dtype if transform == "irfft" else dtype), -1, axis)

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
