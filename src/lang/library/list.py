# The methods of lists that are made of slices and loops. Tuples have `index` and `count` too, and the last two.

def extend(self, iterable, /):
    self[len(self):] = iterable

def insert(self, index, value, /):
    self[index:index] = [value]

def index(self, value, start=0, stop=None, /):
    for at in range(len(self))[start:stop]:
        item = self[at]
        if item is value or item == value:
            return at
    raise ValueError(f"{value!r} is not in the list")

def count(self, value, /):
    return len([None for item in self if item is value or item == value])

def remove(self, value, /):
    del self[self.index(value)]

def clear(self):
    del self[:]

def copy(self):
    return self[:]

def reverse(self):
    self[:] = self[::-1]

def sort(self, *, key=None, reverse=False):
    self[:] = sorted(self, key=key, reverse=reverse)

def _asdict(self):
    return dict(zip(self._fields, self, strict=True))

def _replace(self, /, **changed):
    if set(changed) - set(self._fields):
        raise ValueError(f"the fields are {', '.join(self._fields)}")
    return _named(**{**self._asdict(), **changed})
