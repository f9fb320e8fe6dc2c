# Python's operators as functions.

abs = builtins.abs

def add(a, b, /):
    return a + b

def sub(a, b, /):
    return a - b

def mul(a, b, /):
    return a * b

def truediv(a, b, /):
    return a / b

def floordiv(a, b, /):
    return a // b

def mod(a, b, /):
    return a % b

def pow(a, b, /):
    return a ** b

def matmul(a, b, /):
    return a @ b

def and_(a, b, /):
    return a & b

def or_(a, b, /):
    return a | b

def xor(a, b, /):
    return a ^ b

def lshift(a, b, /):
    return a << b

def rshift(a, b, /):
    return a >> b

def lt(a, b, /):
    return a < b

def le(a, b, /):
    return a <= b

def eq(a, b, /):
    return a == b

def ne(a, b, /):
    return a != b

def ge(a, b, /):
    return a >= b

def gt(a, b, /):
    return a > b

def neg(a, /):
    return -a

def pos(a, /):
    return +a

def invert(a, /):
    return ~a

def not_(a, /):
    return not a

def getitem(a, b, /):
    return a[b]

def index(a, /):
    if not isinstance(a, (int, integer)):
        raise TypeError("an integer is needed")
    return int(a)

def itemgetter(item, /, *items):
    return lambda obj: tuple([obj[key] for key in (item, *items)]) if items else obj[item]

def attrgetter(attr, /, *attrs):
    return lambda obj: tuple([getattr(obj, name) for name in (attr, *attrs)]) if attrs else getattr(obj, attr)
