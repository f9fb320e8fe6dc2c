# What `typing` has beside the names for annotations, which the catalogue lists.

TYPE_CHECKING = False

def TypeVar(name, *constraints, bound=None):
    return Any

def cast(typ, val):
    return val
