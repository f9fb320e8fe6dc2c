# The older names of SciPy's transforms. Its `rfft` has another layout, and is not here.

fft = numpy.fft.fft
ifft = numpy.fft.ifft
fft2 = numpy.fft.fft2
ifft2 = numpy.fft.ifft2
fftn = numpy.fft.fftn
ifftn = numpy.fft.ifftn
fftfreq = numpy.fft.fftfreq
fftshift = numpy.fft.fftshift
ifftshift = numpy.fft.ifftshift
dct = numpy.fft.dct
dst = numpy.fft.dst

def _other_way(norm):
    # Here an inverse transform is scaled as the forward one is.
    return {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}[norm]

def idct(x, type=2, n=None, axis=-1, norm=None):
    return np.fft.idct(x, type, n, axis, _other_way(norm))

def idst(x, type=2, n=None, axis=-1, norm=None):
    return np.fft.idst(x, type, n, axis, _other_way(norm))
