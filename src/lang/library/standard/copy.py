# Copies of containers and arrays.

def copy(x):
    if isinstance(x, ndarray):
        return np.copy(x)
    return x if x is None or isscalar(x) or isinstance(x, (tuple, range, slice)) or callable(x) else x.copy()

def _deep(x, copies):
    # `copies` has what each list, dict, set and array has become, so what is shared stays shared.
    if isinstance(x, tuple):
        values = [_deep(value, copies) for value in x]
        return _named(**dict(zip(x._fields, values))) if hasattr(x, "_fields") else tuple(values)
    if not isinstance(x, (list, dict, set, ndarray)):
        if iterable(x) and not isinstance(x, (str, range)):
            raise TypeError("an iterator or a deque cannot be copied deeply")
        return x
    if id(x) not in copies:
        new = copies[id(x)] = copy(x)
        for key in range(len(x)) if isinstance(x, list) else x if isinstance(x, dict) else ():
            new[key] = _deep(x[key], copies)
    return copies[id(x)]

def deepcopy(x):
    return _deep(x, {})
