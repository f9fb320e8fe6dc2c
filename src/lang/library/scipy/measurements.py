# Measurements of the regions that labels mark. `index` is one label, several, or None for all but 0 together.

def _measured(measure, input, labels, index):
    # `measure` gets the values and the mask of one region.
    a = asarray(input)
    if labels is None:
        return measure(a, ones(a.shape, bool))
    a, labels = broadcast_arrays(a, labels)
    if not iterable(index):
        return measure(a, labels > 0 if index is None else labels == index)
    return array([measure(a, labels == one) for one in ravel(index)]).reshape(shape(index))

def sum_labels(input, labels=None, index=None):
    if labels is None or not iterable(index):
        return _measured(lambda a, mask: where(mask, a, zeros((), a.dtype)).sum(), input, labels, index)
    # One pass for all regions. The last bin takes the labels that are not asked for.
    (a, labels), wanted = broadcast_arrays(input, labels), unique(index)
    bins = where(isin(labels, wanted), searchsorted(wanted, labels), len(wanted))
    return bincount(bins.ravel(), a.astype(float64).ravel(), len(wanted) + 1)[searchsorted(wanted, index)]

sum = sum_labels

def mean(input, labels=None, index=None):
    return sum_labels(input, labels, index) / sum_labels(ones(shape(input)), labels, index)

def _extreme_of(function, input, labels, index):
    # As in SciPy, a region of several that has no element gives 0.
    return _measured(lambda a, mask: function(a[mask]) if mask.any() or not iterable(index) else a.dtype.type(0), input, labels, index)

def minimum(input, labels=None, index=None):
    return _extreme_of(nanmin if iterable(index) else np.min, input, labels, index)

def maximum(input, labels=None, index=None):
    return _extreme_of(np.max, input, labels, index)

def center_of_mass(input, labels=None, index=None):
    if index is not None and ndim(index) > 1:
        raise ValueError("index must be one label or a list of them")
    a = asarray(input)
    mass = sum_labels(a, labels, index)
    centres = [sum_labels(a * grid, labels, index) / mass for grid in indices(a.shape, float, True)]
    return list(zip(*centres)) if ndim(mass) else tuple(centres)

def find_objects(input, max_label=0):
    a, boxes = _whole(asarray(input)), []
    for label in range(1, (max_label if max_label > 0 else int(a.max())) + 1):
        places = argwhere(a == label)
        boxes.append(tuple(map(slice, places.min(0).tolist(), (places.max(0) + 1).tolist())) if len(places) else None)
    return boxes

def distance_transform_edt(input, sampling=None):
    # The least squared distance is found one axis after the other.
    is_inside = atleast_1d(input) != 0
    if is_inside.all():
        raise ValueError("there is no zero to measure the distance to")
    squares = where(is_inside, inf, 0.0)
    for axis, step in enumerate(_per_axis(1.0 if sampling is None else sampling, squares.ndim)):
        places = arange(squares.shape[axis]) * float(step)
        lanes = moveaxis(squares, axis, -1)[..., None, :]
        squares = moveaxis((lanes + (places[:, None] - places) ** 2).min(-1), -1, axis)
    return sqrt(squares)
