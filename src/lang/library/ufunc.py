# The methods that every element-wise function of two inputs has.

def _prepared(self, array, dtype):
    # The array in the dtype that the function gives when it is applied again and again.
    if self.nin != 2:
        raise ValueError("only a function of two inputs has this method")
    array = asarray(array, dtype)
    if dtype is None and self.__name__ in ("add", "multiply"):
        return array.astype(zeros(0, array.dtype).sum().dtype)
    return array.astype(self(ones(1, array.dtype), ones(1, array.dtype)).dtype)

def _identity(self):
    ones = {"multiply": 1, "logical_and": 1, "bitwise_and": -1, "logaddexp": -inf, "logaddexp2": -inf}
    zeros = ("add", "logical_or", "logical_xor", "bitwise_or", "bitwise_xor", "hypot", "gcd")
    return 0 if self.__name__ in zeros else ones.get(self.__name__)

def _is_associative(self):
    return _identity(self) is not None or self.__name__ in ("minimum", "maximum", "fmin", "fmax", "lcm")

def reduce(self, array, axis=0, dtype=None, *, keepdims=False, initial=None, where=True):
    a = _prepared(self, array, dtype)
    axes = _axes(axis if a.ndim else None, a.ndim)
    neutral = _identity(self)
    if neutral is not None:
        neutral = ~zeros((), a.dtype) if self.__name__ == "bitwise_and" else asarray(neutral, a.dtype)
    if where is not True:
        if neutral is None and (initial is None or not _is_associative(self)):
            raise ValueError("where= needs a function with an identity, or initial=")
        a = np.where(_mask_for(a, where), a, asarray(initial, a.dtype) if neutral is None else neutral)
    shape = [1 if at in axes else n for at, n in enumerate(a.shape) if keepdims or at not in axes]
    if len(axes) > 1 and not _is_associative(self):
        raise ValueError("this function can be reduced along only one axis")
    native = {"add": np.sum, "multiply": np.prod, "minimum": np.min, "maximum": np.max}.get(self.__name__)
    rows = _lanes(a, axes)
    if initial is None and self.__name__ in ("hypot", "gcd"):
        # These take the sign off a lone value too.
        initial = neutral
    if initial is not None:
        rows = concatenate([full(rows.shape[:-1] + (1,), initial, a.dtype), rows], -1)
    if rows.shape[-1] == 0:
        if neutral is None:
            raise ValueError("there are no values, and this function has no identity; give initial=")
        return full(shape, neutral)[()]
    if native is not None:
        return native(rows, -1).astype(a.dtype).reshape(shape)[()]
    while _is_associative(self) and rows.shape[-1] > 1:
        half = rows.shape[-1] // 2
        rows = concatenate([self(rows[..., :half], rows[..., half:2 * half]), rows[..., 2 * half:]], -1)
    total = rows[..., 0]
    for at in range(1, rows.shape[-1]):
        total = self(total, rows[..., at])
    return np.array(total).reshape(shape)[()]

def accumulate(self, array, axis=0, dtype=None):
    a = _prepared(self, array, dtype)
    if self.__name__ in ("add", "multiply"):
        return (cumsum if self.__name__ == "add" else cumprod)(a, axis, a.dtype)
    a = moveaxis(a, axis, 0)
    if _is_associative(self):
        reach = 1
        while reach < len(a):
            a, reach = concatenate([a[:reach], self(a[:-reach], a[reach:])]), 2 * reach
    else:
        for at in range(1, len(a)):
            a[at] = self(a[at - 1], a[at])
    return moveaxis(a, 0, axis).copy()

def reduceat(self, array, indices, axis=0, dtype=None):
    a, starts = moveaxis(_prepared(self, array, dtype), axis, 0), asarray(indices).tolist()
    if not starts:
        return moveaxis(a[:0], 0, axis)
    if min(starts) < 0 or max(starts) >= len(a):
        raise IndexError(f"an index is out of range for a length of {len(a)}")
    ends = starts[1:] + [len(a)]
    return stack([self.reduce(a[start:end], 0, a.dtype) if end > start + 1 else a[start] for start, end in zip(starts, ends)], axis)

def outer(self, A, B, /):
    A, B = asarray(A), asarray(B)
    return self(A.reshape(A.shape + (1,) * B.ndim), B)

@labelled
def at(self, a, indices, b=None, /):
    places = arange(a.size).reshape(a.shape)[indices]
    b, a = _paired(b, a[indices]), asarray(a)
    values = None if b is None else broadcast_to(b, places.shape).ravel()
    places, flat = places.ravel(), a.flatten()
    if places.size == 0:
        return
    if self.__name__ == "add" and a.dtype == float64 and values.dtype.kind != "c":
        a += bincount(places, values, a.size).reshape(a.shape)
        return
    order = argsort(places)
    places = places[order]
    starts = searchsorted(places, places)
    if self.__name__ == "add" and a.dtype == values.dtype == int64:
        totals = cumsum(values[order])
        flat[places] += totals - (totals - values[order])[starts]
    else:
        # Each round takes the next value for every place that has one.
        turns = arange(places.size) - starts
        by_turn, first = argsort(turns), 0
        for count in bincount(turns).tolist():
            now = by_turn[first:first + count]
            first += count
            old = flat[places[now]]
            flat[places[now]] = self(old) if b is None else self(old, values[order[now]])
    a[...] = flat.reshape(a.shape)
