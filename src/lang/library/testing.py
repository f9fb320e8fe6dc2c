# Assertions about arrays. One that fails ends the script with exit 1 and the report of `diff`.

def _judge(actual, desired, accepts, rtol, atol, err_msg, strict):
    actual, desired = asarray(actual), asarray(desired)
    lead = f"{err_msg}: " if err_msg else ""
    if actual.shape != desired.shape and (strict or (actual.ndim and desired.ndim)):
        raise AssertionError(f"{lead}got shape {list(actual.shape)}, expected {list(desired.shape)}")
    if strict and actual.dtype != desired.dtype:
        raise AssertionError(f"{lead}got {actual.dtype}, expected {desired.dtype}")
    if not np.all(accepts(actual, desired)):
        raise AssertionError(lead + _difference(*broadcast_arrays(actual, desired), rtol, atol))

def assert_allclose(actual, desired, rtol=1e-07, atol=0, equal_nan=True, err_msg='', verbose=True, *, strict=False):
    _judge(actual, desired, lambda a, b: isclose(a, b, rtol, atol, equal_nan), rtol, atol, err_msg, strict)

def assert_array_equal(actual, desired, err_msg='', verbose=True, *, strict=False):
    _judge(actual, desired, lambda a, b: (a == b) | (isnan(a) & isnan(b)), 0, 0, err_msg, strict)

def assert_equal(actual, desired, err_msg='', verbose=True, *, strict=False):
    if isinstance(desired, dict):
        assert_equal(isinstance(actual, dict) and set(actual) == set(desired), True, f"{err_msg} the keys differ".strip())
        actual, desired = [actual[key] for key in desired], list(desired.values())
    if isinstance(actual, (list, tuple)) and isinstance(desired, (list, tuple)):
        assert_equal(len(actual), len(desired), f"{err_msg} the lengths differ".strip())
        for pair in zip(actual, desired):
            assert_equal(*pair, err_msg)
    elif actual is None or desired is None or isinstance(actual, str) or isinstance(desired, str):
        if actual != desired:
            raise AssertionError(f"{err_msg} got {actual!r}, expected {desired!r}".strip())
    elif isinstance(actual, ndarray) or isinstance(desired, ndarray):
        assert_array_equal(actual, desired, err_msg, strict=strict)
    else:
        # Python compares its own numbers exactly, where arrays would round them.
        if isinstance(actual, (int, float)) and isinstance(desired, (int, float)) and actual != desired and actual == actual:
            raise AssertionError(f"{err_msg} got {actual}, expected {desired}".strip())
        # Unlike an array's, a single zero must have the right sign.
        assert_array_equal(actual, desired, err_msg, strict=ndim(actual) != ndim(desired))
        if actual == 0 and signbit(real(actual)) != signbit(real(desired)):
            raise AssertionError(f"{err_msg} got {actual}, expected {desired}".strip())

def assert_array_less(x, y, err_msg='', verbose=True, *, strict=False):
    _judge(x, y, lambda a, b: (a < b) | (isnan(a) & isnan(b)), 0, 0, err_msg, strict)

def assert_array_almost_equal(actual, desired, decimal=6, err_msg='', verbose=True):
    bound = 1.5 * 10.0 ** -decimal
    _judge(actual, desired, lambda a, b: (np.abs(a - _double(b)) < bound) | (a == b) | (isnan(a) & isnan(b)), 0, bound, err_msg, False)

def assert_almost_equal(actual, desired, decimal=7, err_msg='', verbose=True):
    assert_array_almost_equal(actual, desired, decimal, err_msg)
