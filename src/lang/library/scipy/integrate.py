# Integrals of sampled values.

trapezoid = numpy.trapezoid

def cumulative_trapezoid(y, x=None, dx=1.0, axis=-1, initial=None):
    if initial not in (None, 0):
        raise ValueError("initial must be None or 0")
    y = moveaxis(y, axis, -1)
    if x is not None:
        dx = diff(x if ndim(x) == 1 else moveaxis(x, axis, -1))
    areas = dx * (y[..., 1:] + y[..., :-1]) / 2.0
    return moveaxis(cumulative_sum(areas, axis=-1, include_initial=initial is not None), -1, axis)
