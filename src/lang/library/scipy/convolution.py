# Convolutions of whole arrays, and the filters that are made of them.

def _slid(a, kernel):
    # The sum of products at each place where the kernel lies wholly within `a`.
    dtype = result_type(a, kernel)
    wide = dtype if dtype.kind in "iub" else result_type(dtype, float64)
    a, kernel = a.astype(wide), kernel.astype(wide)
    windows = sliding_window_view(a, kernel.shape)
    if kernel.size > 256 and (dtype.kind in "fc" or dtype == int64):
        return (windows * kernel).sum(tuple(range(a.ndim, 2 * a.ndim))).astype(dtype)
    terms = [windows[(..., *at)] * kernel[at] for at in ndindex(kernel.shape)]
    return sum(terms[1:], terms[0]).astype(dtype)

def _operands(in1, in2, mode):
    # The two arrays, and whether they must change places for the second to lie within the first.
    a, b = asarray(in1), asarray(in2)
    if a.ndim != b.ndim or not a.ndim or not a.size or not b.size:
        raise ValueError("both inputs must have values, and as many axes")
    is_swapped = mode == "valid" and any([m < n for m, n in zip(a.shape, b.shape)])
    if is_swapped and any([m > n for m, n in zip(a.shape, b.shape)]):
        raise ValueError("for 'valid', one input must be at least as large as the other on every axis")
    return a, b, is_swapped

def _margins(kernel, mode):
    return [{"full": (n - 1, n - 1), "same": (n // 2, (n - 1) // 2), "valid": (0, 0)}[mode] for n in kernel.shape]

def _bordered(a, kernel, margins, boundary, fillvalue):
    modes = {"fill": "constant", "pad": "constant", "wrap": "wrap", "circular": "wrap", "symm": "symmetric", "symmetric": "symmetric"}
    return pad(a.astype(result_type(a, kernel)), margins, modes[boundary], constant_values=fillvalue)

def convolve(in1, in2, mode='full', method='auto'):
    a, b, is_swapped = _operands(in1, in2, mode)
    dtype = result_type(a, b)
    # As in SciPy, a transform is for large inputs. It would round integers and spread NaN.
    may_transform = {"auto": min(a.size, b.size) > 256, "fft": True, "direct": False}[method]
    if may_transform and dtype.kind in "fc" and (method == "fft" or (isfinite(a).all() and isfinite(b).all())):
        return fftconvolve(a, b, mode).astype(dtype)
    a, b = (b, a) if is_swapped or (mode == "full" and a.size < b.size) else (a, b)
    if a.ndim == 1 and a.size >= b.size and not isfinite(b).all():
        return np.convolve(a, b, mode)
    return _slid(pad(a, _margins(b, mode)), flip(b))

def correlate(in1, in2, mode='full', method='auto'):
    return convolve(in1, _conjugate(flip(in2)), mode, method)

def correlation_lags(in1_len, in2_len, mode='full'):
    lags, spare = arange(1 - in2_len, in1_len), in1_len - in2_len
    start = len(lags) // 2 - in1_len // 2
    return {"full": lags, "same": lags[start:start + in1_len], "valid": arange(min(spare, 0), max(spare, 0) + 1)}[mode]

def _planes(in1, in2, mode):
    a, b, is_swapped = _operands(in1, in2, mode)
    if a.ndim != 2:
        raise ValueError("both inputs must have two axes")
    return (b, a, True) if is_swapped else (a, b, False)

def convolve2d(in1, in2, mode='full', boundary='fill', fillvalue=0):
    a, b, _ = _planes(in1, in2, mode)
    return _slid(_bordered(a, b, _margins(b, mode), boundary, fillvalue), flip(b))

def correlate2d(in1, in2, mode='full', boundary='fill', fillvalue=0):
    a, b, is_swapped = _planes(in1, in2, mode)
    margins = [pair[::-1] for pair in _margins(b, mode)]
    result = _slid(_bordered(a, b, margins, boundary, fillvalue), _conjugate(b))
    return flip(result) if is_swapped else result

def fftconvolve(in1, in2, mode='full', axes=None):
    a, b = _double(in1), _double(in2)
    if a.ndim != b.ndim:
        raise ValueError("both inputs must have as many axes")
    if not a.size or not b.size:
        return zeros(0)
    axes = _axes(axes, a.ndim)
    index = [slice((k - 1) // 2, (k + 1) // 2) if mode == "same" and m == 1 else slice(None) for m, k in zip(a.shape, b.shape)]
    for axis in axes:
        m, n = a.shape[axis], b.shape[axis]
        kept = {"full": m + n - 1, "same": m, "valid": abs(m - n) + 1 if min(m, n) > 1 else m + n - 1}[mode]
        index[axis] = slice((m + n - 1 - kept) // 2, (m + n - 1 + kept) // 2)
    sides = [sign(a.shape[axis] - b.shape[axis]) for axis in axes if min(a.shape[axis], b.shape[axis]) > 1]
    if mode == "valid" and 1 in sides and -1 in sides:
        raise ValueError("for 'valid', one input must be at least as large as the other on every axis")
    # Where one side has a single value, the convolution is a product.
    axes = [axis for axis in axes if min(a.shape[axis], b.shape[axis]) > 1]
    if not axes:
        return multiply(asarray(in1), asarray(in2))[tuple(index)].copy()
    lengths = [1 << (a.shape[axis] + b.shape[axis] - 2).bit_length() for axis in axes]
    result = fft.ifftn(fft.fftn(a, lengths, axes) * fft.fftn(b, lengths, axes), axes=axes)[tuple(index)]
    return (result if "c" in (a.dtype.kind, b.dtype.kind) else result.real).copy()

def medfilt(volume, kernel_size=3):
    if np.any(asarray(kernel_size) % 2 == 0):
        raise ValueError("each length of the kernel must be odd")
    return scipy.ndimage.median_filter(volume, kernel_size, mode="constant")

def savgol_filter(x, window_length, polyorder, deriv=0, delta=1.0, axis=-1, mode='interp', cval=0.0):
    x, half = moveaxis(x, axis, -1), window_length // 2
    x = x if x.dtype == float32 else _real(x).astype(float64)
    if window_length % 2 == 0 or polyorder >= window_length or (mode == "interp" and window_length > x.shape[-1]):
        raise ValueError("window_length must be odd, above polyorder, and for 'interp' at most the signal's length")
    # Row k of `weights` gives the fitted polynomial's derivative at place k of the window.
    t, powers = arange(-half, half + 1)[:, None] / max(half, 1), arange(polyorder + 1)
    factors = array([math.perm(power, deriv) for power in range(polyorder + 1)])
    weights = factors * t ** maximum(powers - deriv, 0) @ linalg.pinv(t ** powers) / (delta * max(half, 1)) ** deriv
    y = scipy.ndimage.correlate1d(x, weights[half], -1, None, "constant" if mode == "interp" else mode, cval)
    if mode == "interp" and half:
        y[..., :half] = x[..., :window_length] @ weights[:half].T
        y[..., -half:] = x[..., -window_length:] @ weights[-half:].T
    return moveaxis(y, -1, axis)
