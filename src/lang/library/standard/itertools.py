# Iterators, which take no more from their sources than Python's do.

def _take(items):
    # The next item in a tuple of one, or None.
    for item in items:
        return (item,)

def count(start=0, step=1):
    def advance():
        nonlocal start
        now, start = start, start + step
        return (now,)
    return _generated(advance)

def repeat(object, times=None):
    return _generated(lambda: (object,)) if times is None else (object for _ in range(times))

def cycle(iterable, /):
    saved = []
    rounds = takewhile(len, repeat(saved))
    return chain((saved.append(item) or item for item in iterable), _from_iterable(rounds))

def chain(*iterables):
    return _from_iterable(iterables)

def _from_iterable(iterables, /):
    return (item for items in iterables for item in items)

def accumulate(iterable, func=None, *, initial=None):
    items, total = iter(iterable) if initial is None else chain([initial], iterable), None

    def advance():
        nonlocal total
        for item in items:
            total = (item if total is None else total[0] + item if func is None else func(total[0], item),)
            return total

    return _generated(advance)

def islice(iterable, /, *bounds):
    part = slice(*bounds)
    start, step = part.start or 0, 1 if part.step is None else part.step
    if min(start, part.stop or 0, step - 1) < 0:
        raise ValueError("the bounds must be 0 or more, and the step 1 or more")
    places = count() if part.stop is None else range(max(start, part.stop))
    return (item for at, item in zip(places, iterable) if at >= start and (at - start) % step == 0)

def takewhile(predicate, iterable, /):
    items = iter(iterable)
    return _generated(lambda: (taken := _take(items)) and (taken if predicate(taken[0]) else None))

def dropwhile(predicate, iterable, /):
    has_begun = False

    def is_kept(item):
        nonlocal has_begun
        has_begun = has_begun or not predicate(item)
        return has_begun

    return filter(is_kept, iterable)

def filterfalse(predicate, iterable, /):
    return (item for item in iterable if not (item if predicate is None else predicate(item)))

def compress(data, selectors):
    return (item for item, is_kept in zip(data, selectors) if is_kept)

def starmap(function, iterable, /):
    return (function(*arguments) for arguments in iterable)

def pairwise(iterable, /):
    pairs = accumulate(iterable, lambda pair, item: (*pair[-1:], item), initial=())
    return islice(pairs, 2, None)

def zip_longest(*iterables, fillvalue=None):
    sources = [iter(items) for items in iterables]

    def advance():
        row = [_take(items) for items in sources]
        return (tuple([taken[0] if taken else fillvalue for taken in row]),) if any(row) else None

    return _generated(advance)

def tee(iterable, n=2, /):
    items, queues = iter(iterable), [[] for _ in range(n)]

    def advance(own):
        if not own:
            taken = _take(items)
            for queue in queues:
                queue.append(taken)
        return own.pop(0)

    return tuple([_generated(lambda own=own: advance(own)) for own in queues])

def groupby(iterable, key=None):
    # `ahead` is the key and the item that have been read but not given, and `group` holds the current key.
    pairs, ahead, group = ((item if key is None else key(item), item) for item in iterable), None, None

    def is_in_group():
        nonlocal ahead
        ahead = ahead or next(pairs, None)
        return ahead and group and (ahead[0] is group[0] or ahead[0] == group[0])

    def next_item(own):
        nonlocal ahead
        if own is group and is_in_group():
            taken, ahead = ahead[1:], None
            return taken

    def next_group():
        nonlocal ahead, group
        while is_in_group():
            ahead = None
        own = group = ahead and [ahead[0]]
        return own and ((own[0], _generated(lambda: next_item(own))),)

    return _generated(next_group)

def _extended(rows, choices):
    # Each row with each of the values that `choices` gives for it.
    return ((*row, value) for row in rows for value in choices(row))

def product(*iterables, repeat=1):
    rows = iter([()])
    for pool in [tuple(items) for items in iterables] * repeat:
        rows = _extended(rows, lambda row, pool=pool: pool)
    return rows

def _selections(pool, r, choices):
    # `choices` gives the positions that may follow those of a row.
    if r < 0:
        raise ValueError("r must be 0 or more")
    rows = iter([()])
    for _ in range(r):
        rows = _extended(rows, choices)
    return (tuple([pool[at] for at in row]) for row in rows)

def permutations(iterable, r=None):
    pool = tuple(iterable)
    r = len(pool) if r is None else r
    return _selections(pool, r, lambda row: [at for at in range(len(pool)) if r <= len(pool) and at not in row])

def combinations(iterable, r):
    pool = tuple(iterable)
    return _selections(pool, r, lambda row: range(row[-1] + 1 if row else 0, len(pool) - r + len(row) + 1))

def combinations_with_replacement(iterable, r):
    pool = tuple(iterable)
    return _selections(pool, r, lambda row: range(row[-1] if row else 0, len(pool)))
