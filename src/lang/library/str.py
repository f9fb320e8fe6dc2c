# The methods of strings that are made of others.

def join(self, iterable, /):
    return _join(self, list(iterable))

def index(self, sub, /):
    if sub not in self:
        raise ValueError(f"{sub!r} is not in the string")
    return self.find(sub)

def rindex(self, sub, /):
    self.index(sub)
    return self.rfind(sub)

def rsplit(self, sep=None, maxsplit=-1):
    parts = self[::-1].split(sep and sep[::-1], maxsplit)
    return [part[::-1] for part in parts[::-1]]

def partition(self, sep, /):
    parts = self.split(sep, 1)
    return (parts[0], sep, parts[1]) if sep in self else (self, "", "")

def rpartition(self, sep, /):
    parts = self.rsplit(sep, 1)
    return (parts[0], sep, parts[1]) if sep in self else ("", "", self)

def removeprefix(self, prefix, /):
    return self[len(prefix):] if self.startswith(prefix) else self

def removesuffix(self, suffix, /):
    return self[:len(self) - len(suffix)] if self.endswith(suffix) else self

def capitalize(self):
    return self[:1].upper() + self[1:].lower()

def title(self):
    # A word is a run of letters that have a case.
    return "".join([c.lower() if before.lower() != before.upper() else c.upper() for before, c in zip(" " + self, self)])

def swapcase(self):
    return "".join([c.upper() if c.islower() else c.lower() for c in self])

def isupper(self):
    return self == self.upper() != self.lower()

def islower(self):
    return self == self.lower() != self.upper()

def ljust(self, width, fillchar=' ', /):
    return self + fillchar * (int(width) - len(self))

def rjust(self, width, fillchar=' ', /):
    return fillchar * (int(width) - len(self)) + self

def center(self, width, fillchar=' ', /):
    width = int(width)
    missing = width - len(self)
    return (fillchar * (missing // 2 + (missing & width & 1)) + self).ljust(width, fillchar)

def zfill(self, width, /):
    signs = int(self.startswith(("+", "-")))
    return self[:signs] + self[signs:].rjust(int(width) - signs, "0")
