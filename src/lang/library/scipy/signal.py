# Recursive filters, spectra and resampling of real signals.

def _run(sections, order, x, axis, states, *dtypes):
    x = _real(moveaxis(x, axis, -1))
    dtype = _double(zeros((), result_type(x, *dtypes))).dtype
    y, states = _recur(x, _real(sections), order, _real(asarray(states)), "forwards")
    return moveaxis(y.astype(dtype), -1, axis), states.astype(dtype)

def _section(b, a):
    # Two rows of one length, at least 2, of which the second begins with 1.
    b, a = atleast_1d(b, a)
    if b.ndim != 1 or a.ndim != 1 or a[0] == 0:
        raise ValueError("b and a must be lists, and a[0] cannot be 0")
    n = max(len(a), len(b), 2)
    return stack([pad(b, (0, n - len(b))), pad(a, (0, n - len(a)))]) / a[0]

def lfilter_zi(b, a):
    b, a = _section(b, a)
    return cumsum((b - b.sum() / a.sum() * a)[:0:-1])[::-1].copy()

def lfilter(b, a, x, axis=-1, zi=None):
    (b, a), section = atleast_1d(b, a), _section(b, a)
    n = section.shape[1]
    states = 0 if zi is None else moveaxis(zi, axis, -1)
    if zi is not None and states.shape[-1] != max(len(a), len(b)) - 1:
        raise ValueError(f"zi must have {max(len(a), len(b)) - 1} values along the axis, not {states.shape[-1]}")
    if len(a) == 1 and size(x) and (len(b) == 1 or not isfinite(x).all()):
        # Without feedback a NaN reaches only as far as the filter does, and a mere gain has no state.
        x, length = _real(moveaxis(x, axis, -1)), size(x, axis)
        windows = sliding_window_view(pad(x, {-1: len(b) - 1}), len(b), -1)
        y = (windows * (b / a[0])[::-1]).sum(-1).astype(result_type(x, b, a, states))
        if zi is None:
            return moveaxis(y[..., :length], -1, axis)
        y = y + pad(states, {-1: (0, length)})
        return moveaxis(y[..., :length], -1, axis), moveaxis(y[..., length:], -1, axis)
    if zi is None:
        return _run(section, n - 1, x, axis, 0, b, a)[0]
    y, states = _run(section, n - 1, x, axis, states, b, a, states)
    return y, moveaxis(states, -1, axis)

def _checked_sections(sos):
    sos = atleast_2d(sos)
    if sos.ndim != 2 or sos.shape[1] != 6 or len(sos) == 0 or np.any(sos[:, 3] != 1):
        raise ValueError("sos must have rows of 6, each with a 1 in the fourth place")
    return sos

def sosfilt(sos, x, axis=-1, zi=None):
    sos = _checked_sections(sos)
    if zi is None:
        return _run(sos, 2, x, axis, 0, sos)[0]
    axis = _axis(axis, ndim(x))
    states = moveaxis(zi, (0, axis + 1), (-2, -1))
    y, final = _run(sos, 2, x, axis, states.reshape(states.shape[:-2] + (-1,)), sos, states)
    return y, moveaxis(final.reshape(final.shape[:-1] + (-1, 2)), (-2, -1), (0, axis + 1))

def sosfilt_zi(sos):
    sos = _double(sos)
    gains = sos[:, :3].sum(1) / sos[:, 3:].sum(1)
    rests = (sos[:, :3] - gains[:, None] * sos[:, 3:]) / sos[:, 3:4]
    return stack([rests[:, 1] + rests[:, 2], rests[:, 2]], 1) * cumulative_prod(gains, include_initial=True)[:-1, None]

def _both_ways(sections, order, states, x, axis, padtype, padlen, has_feedback=True):
    x = moveaxis(x, axis, -1)
    edge = 0 if padtype is None else padlen
    if x.shape[-1] <= edge:
        raise ValueError(f"the signal must be longer than padlen, which is {edge}")
    if edge:
        mode = {"odd": "reflect", "even": "reflect", "constant": "edge"}[padtype]
        x = pad(x, {-1: edge}, mode, reflect_type="odd" if padtype == "odd" else "even")
    if has_feedback or isfinite(x).all():
        y = _recur(_real(x), _real(sections), order, states.ravel(), "both")[0]
    else:
        # Without feedback a NaN reaches only as far as the filter does.
        y = x
        for _ in range(2):
            y = lfilter(sections[0], 1, pad(y, {-1: (order, 0)}, "edge"))[..., order:][..., ::-1]
    y = y[..., edge:x.shape[-1] - edge]
    return moveaxis(y.astype(_double(zeros((), result_type(x, sections))).dtype), -1, axis)

def sosfiltfilt(sos, x, axis=-1, padtype='odd', padlen=None):
    sos = _checked_sections(sos)
    if padlen is None:
        padlen = 3 * (2 * len(sos) + 1 - int(min((sos[:, 2] == 0).sum(), (sos[:, 5] == 0).sum())))
    return _both_ways(sos, 2, sosfilt_zi(sos), x, axis, padtype, padlen)

def filtfilt(b, a, x, axis=-1, padtype='odd', padlen=None):
    section = _section(b, a)
    padlen = 3 * max(size(a), size(b)) if padlen is None else padlen
    return _both_ways(section, section.shape[1] - 1, lfilter_zi(b, a), x, axis, padtype, padlen, size(a) > 1)

def _sections(zeros, poles, gain):
    # As SciPy pairs them: the pole nearest to the unit circle goes last, with the zeros nearest to it.
    def halves(values):
        values = values.tolist() + [0j] * (len(values) % 2)
        pairs = sorted([z for z in values if z.imag > 1e-13], key=lambda z: z.real)
        return pairs + [complex(z) for z in sorted([z.real for z in values if abs(z.imag) <= 1e-13])]

    def take(values, key, only_real=False):
        best = min([z for z in values if z.imag == 0 or not only_real], key=key)
        values.remove(best)
        return best

    def pair(values, key):
        first = take(values, key)
        return [first, complex(first.real, -first.imag) if first.imag else take(values, key, True)]

    zeros, poles, rows = halves(zeros), halves(poles), []
    while poles:
        own = pair(poles, lambda z: abs(1 - abs(z)))
        rows.insert(0, concatenate([poly(pair(zeros, lambda z: abs(z - own[0]))).real, poly(own).real]))
    rows[0][:3] *= gain
    return stack(rows)

def butter(N, Wn, btype='low', analog=False, output='ba', fs=None):
    kind = {"low": "lowpass", "lp": "lowpass", "high": "highpass", "hp": "highpass", "band": "bandpass", "bp": "bandpass", "stop": "bandstop", "bs": "bandstop"}.get(btype, btype)
    edges = ravel(Wn) / (1.0 if fs is None else fs / 2)
    if len(edges) != {"lowpass": 1, "highpass": 1, "bandpass": 2, "bandstop": 2}[kind] or np.any(diff(edges) <= 0):
        raise ValueError("Wn is one frequency, or for a band two that ascend")
    if analog or N < 1 or np.any((edges <= 0) | (edges >= 1)):
        raise ValueError("only digital filters of order 1 or more are made, with Wn between 0 and half the sampling rate")
    edges = 4 * tan(pi * edges / 2)
    poles, width, centre = -exp(1j * pi * arange(1 - N, N, 2) / (2 * N)), edges[-1] - edges[0], sqrt(edges[0] * edges[-1])
    if kind == "lowpass":
        zeros, poles, gain = np.zeros(0), poles * centre, centre ** N
    elif kind == "highpass":
        zeros, poles, gain = np.zeros(N), centre / poles, 1.0
    else:
        middle = poles * width / 2 if kind == "bandpass" else width / 2 / poles
        poles = concatenate([middle + sqrt(middle ** 2 - centre ** 2), middle - sqrt(middle ** 2 - centre ** 2)])
        zeros, gain = (np.zeros(N), width ** N) if kind == "bandpass" else (repeat([1j * centre, -1j * centre], N), 1.0)
    # The bilinear transform.
    gain = gain * (prod(4 - zeros) / prod(4 - poles)).real
    zeros, poles = append((4 + zeros) / (4 - zeros), -ones(len(poles) - len(zeros))), (4 + poles) / (4 - poles)
    if output == "sos":
        return _sections(zeros, poles, gain)
    return {"zpk": (zeros, poles, gain), "ba": (gain * poly(zeros).real, poly(poles).real.copy())}[output]

def firwin(numtaps, cutoff, *, window='hamming', pass_zero=True, scale=True, fs=None):
    cutoff = atleast_1d(cutoff) / (1.0 if fs is None else fs / 2)
    if isinstance(pass_zero, str) and pass_zero.startswith("band") != (len(cutoff) > 1):
        raise ValueError("a band needs two cutoffs or more, and any other filter one")
    pass_zero = {True: True, False: False, "lowpass": True, "bandstop": True, "highpass": False, "bandpass": False}[pass_zero]
    passes_top = len(cutoff) % 2 != pass_zero
    edges = concatenate([zeros(int(pass_zero)), cutoff, ones(int(passes_top))])
    if np.any((cutoff <= 0) | (cutoff >= 1)) or np.any(diff(edges) <= 0) or (passes_top and numtaps % 2 == 0):
        raise ValueError("the cutoffs must ascend between 0 and half the sampling rate, and a filter that passes that needs an odd numtaps")
    t, bands = arange(numtaps) - (numtaps - 1) / 2, edges.reshape(-1, 2).tolist()
    taps = sum([high * sinc(high * t) - low * sinc(low * t) for low, high in bands]) * get_window(window, numtaps, False)
    low, high = bands[0]
    centre = 0 if low == 0 else 1 if high == 1 else (low + high) / 2
    return taps / (taps * cos(pi * t * centre)).sum() if scale else taps

def freqz(b, a=1, worN=512, whole=False, *, fs=6.283185307179586):
    b, a = _section(b, a)
    is_count = worN is None or (ndim(worN) == 0 and asarray(worN).dtype.kind in "iu")
    w = linspace(0, fs if whole else fs / 2, 512 if worN is None else int(worN), False) if is_count else atleast_1d(worN) + 0.0
    delay = exp(-2j * pi * w / fs)
    return w, polyval(b[::-1], delay) / polyval(a[::-1], delay)

def get_window(window, Nx, fftbins=True):
    name, *settings = window if isinstance(window, tuple) else (window,) if isinstance(window, str) else ("kaiser", window)
    if Nx <= 1:
        return ones(Nx)
    shapes = {
        "boxcar": ones,
        "hann": hanning,
        "hamming": hamming,
        "blackman": blackman,
        "bartlett": bartlett,
        "kaiser": kaiser,
        "gaussian": lambda n, std: exp(-0.5 * ((arange(n) - (n - 1) / 2) / std) ** 2),
        "tukey": lambda n, alpha=0.5: _window(n, lambda t: 0.5 - 0.5 * cos(pi * fmin((1 - np.abs(t)) / min(max(alpha, 0), 1), 1))),
    }
    return shapes[name](Nx + bool(fftbins), *settings)[:Nx]

def detrend(data, axis=-1, type='linear'):
    data = moveaxis(_double(data), axis, -1)
    rest = data - data.mean(-1, keepdims=True)
    if {"linear": True, "l": True, "constant": False, "c": False}[type] and data.shape[-1] > 1:
        t = arange(data.shape[-1]) - (data.shape[-1] - 1) / 2
        rest = rest - (rest @ t / (t @ t))[..., None] * t
    return moveaxis(rest.astype(data.dtype), -1, axis)

def _powers(x, fs, window, nperseg, noverlap, share, nfft, trend, is_onesided, scaling):
    # The frequencies, the times, and a row of powers for each segment. `1 / share` is the usual overlap.
    nperseg, noverlap, nfft = [None if n is None else int(n) for n in (nperseg, noverlap, nfft)]
    if isinstance(window, (str, tuple)):
        window = get_window(window, min(nperseg or 256, x.shape[-1]))
    elif nperseg not in (None, len(window)):
        raise ValueError(f"nperseg is {nperseg}, but the window's length is {len(window)}")
    n, window = len(window), asarray(window)
    step, nfft = n - (n // share if noverlap is None else noverlap), nfft or n
    if step < 1 or nfft < n or (nperseg or n) < n:
        raise ValueError("noverlap must be below nperseg, which is the window's length, and nfft at least that")
    segments = sliding_window_view(x, n, -1)[..., ::step, :]
    segments = trend(segments) if callable(trend) else detrend(segments, -1, trend) if trend else segments
    scale = {"density": 1 / (fs * (window * window).sum()), "spectrum": 1 / window.sum() ** 2}[scaling]
    if is_onesided and x.dtype.kind != "c":
        frequencies, bins = fft.rfftfreq(nfft, 1 / fs), arange(nfft // 2 + 1)
        powers = np.abs(fft.rfft(segments * window, nfft)) ** 2 * (scale * where((bins == 0) | (2 * bins == nfft), 1, 2))
    else:
        frequencies, powers = fft.fftfreq(nfft, 1 / fs), np.abs(fft.fft(segments * window, nfft)) ** 2 * scale
    dtype = zeros((), result_type(x, complex64)).real.dtype
    return frequencies, (arange(segments.shape[-2]) * step + n / 2) / fs, powers.astype(dtype)

def welch(x, fs=1.0, window='hann', nperseg=None, noverlap=None, nfft=None, detrend='constant', return_onesided=True, scaling='density', axis=-1, average='mean'):
    frequencies, _, powers = _powers(moveaxis(x, axis, -1), fs, window, nperseg, noverlap, 2, nfft, detrend, return_onesided, scaling)
    # The median of so many exponentially distributed powers is this share of their mean.
    bias = 1 + sum([1 / (n + 1) - 1 / n for n in range(2, powers.shape[-2], 2)]) if average == "median" else 1
    return frequencies, moveaxis({"mean": mean, "median": median}[average](powers, -2) / bias, -1, axis)

def periodogram(x, fs=1.0, window='boxcar', nfft=None, detrend='constant', return_onesided=True, scaling='density', axis=-1):
    x = asarray(x)[_along(axis, ndim(x), slice(nfft))]
    return welch(x, fs, "boxcar" if window is None else window, x.shape[axis], 0, nfft, detrend, return_onesided, scaling, axis)

def hilbert(x, N=None, axis=-1):
    spectrum = moveaxis(fft.fft(_real(asarray(x)), N, axis), axis, -1)
    bins, n = arange(spectrum.shape[-1]), spectrum.shape[-1]
    gains = where(bins == 0, 1, 1 + sign(n - 2 * bins)).astype(spectrum.real.dtype)
    return moveaxis(fft.ifft(spectrum * gains), -1, axis)

def spectrogram(x, fs=1.0, window=('tukey', 0.25), nperseg=None, noverlap=None, nfft=None, detrend='constant', return_onesided=True, scaling='density', axis=-1):
    frequencies, times, powers = _powers(moveaxis(x, axis, -1), fs, window, nperseg, noverlap, 8, nfft, detrend, return_onesided, scaling)
    return frequencies, times, moveaxis(powers, -1, _axis(axis, ndim(x)))

def resample_poly(x, up, down, axis=0, window=('kaiser', 5.0)):
    common = math.gcd(up, down)
    x, up, down = moveaxis(x, axis, -1), up // common, down // common
    if up == down == 1:
        return moveaxis(x, -1, axis).copy()
    half = 10 * max(up, down)
    taps = sinc(arange(-half, half + 1) / max(up, down)) * get_window(window, 2 * half + 1, False)
    # Each output is one phase of the filter over the inputs that it reaches.
    reach = 2 * half // up + 1
    phases = pad(taps * (up / taps.sum()), (0, reach * up - len(taps))).reshape(reach, up).T[:, ::-1]
    ends = arange(-(-x.shape[-1] * up // down)) * down + half
    windows = sliding_window_view(pad(x, {-1: (reach - 1, reach)}), reach, -1)
    y = (take(windows, ends // up, -2) * phases[ends % up]).sum(-1)
    return moveaxis(y.astype(_double(x).dtype), -1, axis)

def _fraction(value):
    value = asarray(value, float64)
    if not np.all((value >= 0) & (value <= 1)):
        raise ValueError("a share of the period is from 0 to 1")
    return value

def square(t, duty=0.5):
    return where(asarray(t, float64) % (2 * pi) < _fraction(duty) * 2 * pi, 1.0, -1.0)

def sawtooth(t, width=1):
    phase, width = asarray(t, float64) % (2 * pi), _fraction(width)
    return where(phase < width * 2 * pi, phase / (pi * width) - 1, (pi * (width + 1) - phase) / (pi * (1 - width)))

def chirp(t, f0, t1, f1, method='linear', phi=0):
    if method not in ("linear", "lin", "li"):
        raise ValueError("only the method 'linear' is supported")
    t = asarray(t, float64)
    return cos(2 * pi * (f0 * t + 0.5 * float((f1 - f0) / t1) * t * t) + math.radians(phi))
