# Functions of functions.

def reduce(function, iterable, initial=..., /):
    items = iter(iterable)
    value = next(items) if initial is ... else initial
    for item in items:
        value = function(value, item)
    return value

def partial(func, /, *args, **keywords):
    return lambda *more, **named: func(*args, *more, **{**keywords, **named})

def wraps(wrapped):
    # The wrapper is to take the name of the function, and one of the library's tells no name at all.
    return partial

def _cached(function, maxsize):
    # The results are in the order of their last use.
    results = {}

    def cached(*args, **named):
        is_plain = len(args) == 1 and not named and isinstance(args[0], (int, str)) and not isinstance(args[0], bool)
        key = args[0] if is_plain else (args, tuple(named.items()))
        if key not in results:
            value = results[key] = function(*args, **named)
            if maxsize is not None and len(results) > maxsize:
                del results[next(iter(results))]
            return value
        if maxsize is not None:
            results[key] = results.pop(key)
        return results[key]

    return _record(__call__=cached, cache_clear=results.clear)

def lru_cache(maxsize=128):
    return _cached(maxsize, 128) if callable(maxsize) else lambda function: _cached(function, maxsize)

def cache(user_function, /):
    return _cached(user_function, None)
