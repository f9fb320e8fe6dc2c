# The methods of sets that are made of operators.

def update(self, *others):
    for other in others:
        for value in list(other):
            self.add(value)

def remove(self, value, /):
    if value not in self:
        raise KeyError(f"{value!r} is not in the set")
    self.discard(value)

def copy(self):
    return set(self)

def union(self, other, /):
    return self | set(other)

def intersection(self, other, /):
    return self & set(other)

def difference(self, other, /):
    return self - set(other)

def issubset(self, other, /):
    return not self - set(other)
