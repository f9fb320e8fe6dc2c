# The methods that a `Counter` has beside those of dicts.

def update(self, iterable=(), /, **named):
    for source in (iterable, named):
        for key, count in source.items() if isinstance(source, dict) else ((key, 1) for key in source):
            self[key] += count

def subtract(self, iterable=(), /, **named):
    other = _dict_of_kind("Counter")
    other.update(iterable, **named)
    self.update({key: -count for key, count in other.items()})

def most_common(self, n=None):
    return sorted(self.items(), key=lambda pair: pair[1], reverse=True)[:n if n is None else max(n, 0)]

def elements(self):
    return (key for key, count in self.items() for _ in range(count))

def total(self):
    return sum(self.values())
