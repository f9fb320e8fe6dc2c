# Python's built-in functions that go through an iterable or call a function.

Warning = 'Warning'
UserWarning = 'UserWarning'
RuntimeWarning = 'RuntimeWarning'
FutureWarning = 'FutureWarning'
DeprecationWarning = 'DeprecationWarning'

def list(iterable=()):
    return [item for item in iterable]

def tuple(iterable=()):
    return (*iterable,)

def set(iterable=()):
    return {item for item in iterable}

def dict(source=(), /, **named):
    result = {}
    result.update(source, **named)
    return result

def _fromkeys(iterable, value=None, /):
    return {key: value for key in iterable}

def iter(function, sentinel, /):
    return _generated(lambda: None if (value := function()) is sentinel or value == sentinel else (value,))

def zip(*iterables, strict=False):
    sources, end = [iter(items) for items in iterables], []

    def advance():
        row = [next(items, end) for items in sources]
        has_ended = [item is end for item in row]
        if any(has_ended) and not all(has_ended):
            raise ValueError("the iterables differ in length")
        return None if all(has_ended) else (tuple(row),)

    return _generated(advance) if strict else zip(*sources)

def hasattr(obj, name, /):
    # An attribute that is not here may still be in Python, so only those whose owners are known are denied.
    is_array, is_sized = isinstance(obj, (ndarray, generic)), isinstance(obj, (ndarray, list, tuple, str, range, dict, set))
    if name == "__call__":
        return callable(obj)
    if isinstance(obj, tuple) and (name == "_fields" or name in obj._fields):
        return bool(obj._fields)
    if is_array or is_sized or obj is None or isscalar(obj):
        if name in ("__len__", "__iter__"):
            return is_sized
        if name in ("shape", "ndim", "size", "dtype", "T", "astype", "reshape", "tolist", "item", "__array__"):
            return is_array
        if name in ("keys", "values", "items") and not isinstance(obj, ndarray):
            return isinstance(obj, dict)
    getattr(obj, name)
    # Numbers and arrays have more methods here than in Python.
    is_shared = name in ("real", "imag") or (is_array and name in ("sum", "mean", "min", "max", "copy", "flatten"))
    if (is_array or isinstance(obj, (int, float, complex))) and not is_shared:
        raise TypeError(f"it is not known whether this value has {name!r}")
    return True

def getattr(obj, name, default=..., /):
    return getattr(obj, name) if default is ... or hasattr(obj, name) else default

def sum(iterable, /, start=0):
    for item in iterable:
        start = start + item
    return start

def _extreme(wins, values, key, default):
    best = best_rank = ...
    for value in values[0] if len(values) == 1 else values:
        rank = value if key is None else key(value)
        if best is ... or wins(rank, best_rank):
            best, best_rank = value, rank
    if best is ... and default is ...:
        raise ValueError("there are no values to choose from")
    return default if best is ... else best

def min(*values, key=None, default=...):
    return _extreme(lambda a, b: a < b, values, key, default)

def max(*values, key=None, default=...):
    return _extreme(lambda a, b: a > b, values, key, default)

def any(iterable, /):
    for item in iterable:
        if item:
            return True
    return False

def all(iterable, /):
    for item in iterable:
        if not item:
            return False
    return True

def abs(x, /):
    if type(x) is bool:
        return int(x)
    if not isinstance(x, (ndarray, generic)):
        raise TypeError("a number or an array is needed")
    return np.abs(x)

def round(number, ndigits=None):
    if isinstance(number, ndarray) or (isinstance(number, generic) and ndigits is not None):
        return np.round(number, ndigits or 0)
    if ndigits is None:
        return int(number) if isinstance(number, (int, integer)) else int(f"{number:.0f}")
    if ndigits >= 0:
        return int(number) if isinstance(number, int) else float(f"{number:.{min(ndigits, 1100)}f}")
    unit = 10 ** -ndigits
    whole, rest = divmod(number, unit)
    return (whole + (2 * rest > unit or (2 * rest == unit and whole % 2 == 1))) * unit

def pow(base, exp, mod=None):
    if mod is None:
        return base ** exp
    if not isinstance(base, int):
        raise ValueError("with a modulus, the base must be an integer")
    if exp < 0:
        # The extended algorithm of Euclid gives the inverse.
        a, b, inverse, other = base % abs(mod), abs(mod), 1, 0
        while b:
            a, b, inverse, other = b, a % b, other, inverse - a // b * other
        if a != 1:
            raise ValueError("the base has no inverse for this modulus")
        base, exp = inverse, -exp
    result, base = 1 % mod, base % mod
    while exp:
        if exp & 1:
            result = result * base % mod
        base, exp = base * base % mod, exp >> 1
    return result

def divmod(a, b, /):
    return a // b, a % b

def sorted(iterable, /, *, key=None, reverse=False):
    values = list(iterable)
    return _sorted(values, values if key is None else [key(value) for value in values], reverse)

def reversed(sequence, /):
    if not isinstance(sequence, (list, tuple, range, str, ndarray)):
        sequence = list(sequence)
    return (sequence[at] for at in range(len(sequence) - 1, -1, -1))

def map(function, *iterables):
    return (function(*items) for items in zip(*iterables))

def filter(function, iterable, /):
    return (item for item in iterable if (item if function is None else function(item)))

def next(iterator, default=..., /):
    for item in iterator:
        return item
    if default is ...:
        raise StopIteration("the iterator has no more items")
    return default

def bin(number, /):
    return f"{number:#b}"

def oct(number, /):
    return f"{number:#o}"

def hex(number, /):
    return f"{number:#x}"

def exit(status=None, /):
    raise SystemExit(status)
