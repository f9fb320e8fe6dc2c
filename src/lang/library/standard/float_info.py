# `sys.float_info`: the limits of Python's floats.

epsilon = 2.220446049250313e-16
max = 1.7976931348623157e+308
min = 2.2250738585072014e-308
dig = 15
mant_dig = 53
