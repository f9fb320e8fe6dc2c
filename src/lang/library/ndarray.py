# The methods of arrays that have no function of the same meaning.

def copy(a, order='C'):
    return np.array(a, order=order)

def flatten(a, order='C'):
    return np.ravel(a, order).copy()

@labelled
def astype(a, dtype, order='K', casting='unsafe', *, copy=True):
    if not can_cast(a.dtype, dtype, casting):
        raise TypeError(f"{a.dtype} cannot be cast to {np.dtype(dtype)} by the rule '{casting}'")
    result = _labelled_like(np.array(a, dtype, order=order, copy=copy or None), a)
    return result if isinstance(a, ndarray) else result[()]

@labelled
def fill(a, value):
    a[...] = value

@labelled
def sort(a, axis=-1, kind=None, *, stable=None, descending=False):
    a[...] = np.sort(a, axis, descending=descending)
    _mark_sorted(a, axis)

@labelled
def partition(a, kth, axis=-1):
    a[...] = np.partition(a, kth, axis)
    _mark_sorted(a, axis)

def item(a, *index):
    return (a.ravel()[index[0]] if len(index) == 1 and not isinstance(index[0], tuple) else a[index[0] if len(index) == 1 else index]).item()

def tolist(a):
    return [row.tolist() for row in a] if a.ndim > 1 else [value.item() for value in a] if a.ndim else a.item()

def compress(a, condition, axis=None):
    return np.compress(condition, a, axis)

def byteswap(a):
    width = a.real.itemsize
    return a.flatten().view(uint8).reshape(-1, width)[:, ::-1].flatten().view(a.dtype).reshape(a.shape).copy()

def is_integer(a):
    return bool(a % 1 == 0)

def bit_length(a):
    return len(f"{abs(a):b}") if a else 0

def bit_count(a):
    return f"{abs(a):b}".count("1")

@labelled
def _set_real(a, value):
    a[...] = _complex(_paired(value, a), a.imag) if a.dtype.kind == "c" else value

@labelled
def _set_imag(a, value):
    a[...] = _complex(a.real, _paired(value, a))

def _set_flat(a, value):
    a[...] = resize(value, a.shape)
