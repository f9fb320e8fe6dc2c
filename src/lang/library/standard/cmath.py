# Functions of Python's complex numbers. Where NumPy gives NaN or infinity for a finite one, these are errors.

pi = math.pi
e = math.e
tau = math.tau
inf = math.inf
nan = math.nan

def _checked(function, z):
    result = complex(function(complex128(complex(z))))
    if isfinite(z) and not isfinite(result):
        raise ValueError(f"this has no finite value for {z}")
    return result

def log(z, base=None, /):
    return _checked(np.log, z) if base is None else log(z) / log(base)

def exp(z, /):
    return _checked(np.exp, z)

def sqrt(z, /):
    return _checked(np.sqrt, z)

def log10(z, /):
    return _checked(np.log10, z)

def sin(z, /):
    return _checked(np.sin, z)

def cos(z, /):
    return _checked(np.cos, z)

def tan(z, /):
    return _checked(np.tan, z)

def sinh(z, /):
    return _checked(np.sinh, z)

def cosh(z, /):
    return _checked(np.cosh, z)

def tanh(z, /):
    return _checked(np.tanh, z)

def asin(z, /):
    return _checked(np.arcsin, z)

def acos(z, /):
    return _checked(np.arccos, z)

def atan(z, /):
    return _checked(np.arctan, z)

def asinh(z, /):
    return _checked(np.arcsinh, z)

def acosh(z, /):
    return _checked(np.arccosh, z)

def atanh(z, /):
    return _checked(np.arctanh, z)

def phase(z, /):
    return math.atan2(z.imag, z.real)

def polar(z, /):
    return abs(complex(z)), phase(z)

def rect(r, phi, /):
    return complex(r * math.cos(phi), r * math.sin(phi))

def isfinite(z, /):
    return math.isfinite(z.real) and math.isfinite(z.imag)

def isinf(z, /):
    return math.isinf(z.real) or math.isinf(z.imag)

def isnan(z, /):
    return math.isnan(z.real) or math.isnan(z.imag)

def isclose(a, b, *, rel_tol=1e-09, abs_tol=0.0):
    a, b = complex(a), complex(b)
    return a == b or (isfinite(a) and isfinite(b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))
