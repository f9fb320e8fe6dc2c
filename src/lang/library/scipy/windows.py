# Windows by their names. One that is not symmetric is the first `M` points of one of `M + 1`.

def boxcar(M, sym=True):
    return scipy.signal.get_window("boxcar", M, not sym)

def hann(M, sym=True):
    return scipy.signal.get_window("hann", M, not sym)

def hamming(M, sym=True):
    return scipy.signal.get_window("hamming", M, not sym)

def blackman(M, sym=True):
    return scipy.signal.get_window("blackman", M, not sym)

def bartlett(M, sym=True):
    return scipy.signal.get_window("bartlett", M, not sym)

def kaiser(M, beta, sym=True):
    return scipy.signal.get_window(("kaiser", beta), M, not sym)

def gaussian(M, std, sym=True):
    return scipy.signal.get_window(("gaussian", std), M, not sym)

def tukey(M, alpha=0.5, sym=True):
    return scipy.signal.get_window(("tukey", alpha), M, not sym)
