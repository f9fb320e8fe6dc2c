# The methods of dicts that are made of subscripts and loops.

def update(self, source=(), /, **named):
    for key, value in source.items() if isinstance(source, dict) else source:
        self[key] = value
    for key, value in named.items():
        self[key] = value

def setdefault(self, key, default=None, /):
    if key not in self:
        self[key] = default
    return self[key]

def pop(self, key, default=..., /):
    if default is not ... and key not in self:
        return default
    value = self[key]
    del self[key]
    return value
