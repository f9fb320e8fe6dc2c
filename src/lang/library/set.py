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

def union(self, *others):
    return {value for values in (self, *others) for value in values}

def intersection(self, *others):
    others = [set(other) for other in others]
    return {value for value in self if all([value in other for other in others])}

def difference(self, *others):
    return self - set().union(*others)

def symmetric_difference(self, other, /):
    return self ^ set(other)

def intersection_update(self, *others):
    self &= self.intersection(*others)

def difference_update(self, *others):
    self &= self.difference(*others)

def issubset(self, other, /):
    return self <= set(other)

def issuperset(self, other, /):
    return self >= set(other)

def isdisjoint(self, other, /):
    return not self & set(other)

def pop(self):
    value = next(iter(self))
    self.discard(value)
    return value
