# Fourier transforms, for NumPy and for SciPy. All are computed in double precision.

def _resized(a, n):
    if n < 1:
        raise ValueError(f"a transform needs 1 point or more, not {n}")
    return a[..., :n] if n <= a.shape[-1] else pad(a, {-1: (0, n - a.shape[-1])})

def _transform(a, n, norm, is_inverse):
    # Along the last axis.
    a = _resized(a, a.shape[-1] if n is None else n)
    n = a.shape[-1]
    divisor = {"backward": n if is_inverse else 1, "ortho": math.sqrt(n), "forward": 1 if is_inverse else n}[norm or "backward"]
    result = _fourier(a.conj()).conj() if is_inverse else _fourier(a)
    return (result if divisor == 1 else result * (1 / divisor)).astype(result_type(_double(a).dtype, complex64))

def _opposite(norm):
    return {"backward": "forward", "ortho": "ortho", "forward": "backward"}[norm or "backward"]

def fft(a, n=None, axis=-1, norm=None, *, workers=None):
    return moveaxis(_transform(moveaxis(a, axis, -1), n, norm, False), -1, axis)

def ifft(a, n=None, axis=-1, norm=None, *, workers=None):
    return moveaxis(_transform(moveaxis(a, axis, -1), n, norm, True), -1, axis)

def rfft(a, n=None, axis=-1, norm=None, *, workers=None):
    whole = _transform(_real(moveaxis(a, axis, -1)), n, norm, False)
    return moveaxis(whole[..., :whole.shape[-1] // 2 + 1], -1, axis)

def irfft(a, n=None, axis=-1, norm=None, *, workers=None):
    a = moveaxis(a, axis, -1)
    n = 2 * (a.shape[-1] - 1) if n is None else n
    half = _resized(_double(a), n // 2 + 1)
    whole = concatenate([half, half[..., 1:(n + 1) // 2][..., ::-1].conj()], -1)
    return moveaxis(_transform(whole, n, norm, True).real.copy(), -1, axis)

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
