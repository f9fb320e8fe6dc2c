# The containers of `collections`.

def _filled(empty, source, named):
    empty.update(source, **named)
    return empty

def Counter(iterable=(), /, **named):
    return _filled(_dict_of_kind("Counter"), iterable, named)

def OrderedDict(source=(), /, **named):
    return _filled(_dict_of_kind("OrderedDict"), source, named)

def defaultdict(default_factory=None, source=(), /, **named):
    return _filled(_dict_of_kind("defaultdict", default_factory), source, named)

def namedtuple(typename, field_names, *, defaults=None):
    names = field_names.replace(",", " ").split() if isinstance(field_names, str) else list(field_names)
    usual = dict(zip(names[::-1], list(defaults or ())[::-1]))

    def make(*values, **named):
        fields = {**usual, **named, **dict(zip(names, values))}
        if len(values) > len(names) or set(fields) != set(names) or set(named) & set(names[:len(values)]):
            raise TypeError(f"{typename} takes one value for each of {', '.join(names)}")
        return _named(**{name: fields[name] for name in names})

    return make

def deque(iterable=(), maxlen=None):
    items = []

    def append(x):
        items.append(x)
        if maxlen is not None and len(items) > maxlen:
            del items[0]

    def appendleft(x):
        items.insert(0, x)
        if maxlen is not None and len(items) > maxlen:
            items.pop()

    def add_each(add, values):
        for value in list(values):
            add(value)

    def rotate(n=1):
        cut = -n % max(len(items), 1)
        items[:] = items[cut:] + items[:cut]

    add_each(append, iterable)
    return _record(
        __class__="deque", __items__=items, maxlen=maxlen,
        append=append, appendleft=appendleft, pop=lambda: items.pop(), popleft=lambda: items.pop(0),
        extend=lambda values: add_each(append, values), extendleft=lambda values: add_each(appendleft, values),
        rotate=rotate, copy=lambda: deque(items, maxlen),
        clear=items.clear, count=items.count, index=items.index, remove=items.remove, reverse=items.reverse,
    )
