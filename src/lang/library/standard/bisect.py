# Binary search in sorted lists.

def _search(goes_before, a, lo, hi, key):
    # The first place from `lo` to `hi` whose value `goes_before` accepts.
    lo, hi = int(lo), len(a) if hi in (None, -1) else int(hi)
    while lo < hi:
        middle = (lo + hi) // 2
        if goes_before(a[middle] if key is None else key(a[middle])):
            hi = middle
        else:
            lo = middle + 1
    return lo

def bisect_left(a, x, lo=0, hi=None, *, key=None):
    return _search(lambda value: not value < x, a, lo, hi, key)

def bisect_right(a, x, lo=0, hi=None, *, key=None):
    return _search(lambda value: x < value, a, lo, hi, key)

def insort_left(a, x, lo=0, hi=None, *, key=None):
    a.insert(bisect_left(a, x if key is None else key(x), lo, hi, key=key), x)

def insort_right(a, x, lo=0, hi=None, *, key=None):
    a.insert(bisect_right(a, x if key is None else key(x), lo, hi, key=key), x)

bisect = bisect_right
insort = insort_right
