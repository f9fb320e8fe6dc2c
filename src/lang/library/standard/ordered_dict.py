# The methods that an `OrderedDict` has beside those of dicts.

def move_to_end(self, key, last=True):
    self[key] = self.pop(key)
    for other in [] if last else list(self)[:-1]:
        self[other] = self.pop(other)

def popitem(self, last=True):
    key = next(reversed(self) if last else iter(self))
    return key, self.pop(key)
