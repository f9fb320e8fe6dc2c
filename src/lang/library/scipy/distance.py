# Distances between the rows of two matrices.

def cdist(XA, XB, metric='euclidean', *, p=2):
    a, b = asarray(XA, float64), asarray(XB, float64)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[1]:
        raise ValueError("two matrices with as many columns are needed")
    if callable(metric):
        return array([[metric(u, v) for v in asarray(XB)] for u in asarray(XA)], float64).reshape(len(a), len(b))
    if metric == "correlation":
        return cdist(a - a.mean(1, keepdims=True), b - b.mean(1, keepdims=True), "cosine")
    if metric == "cosine":
        return 1 - clip(a @ b.T / linalg.norm(a, axis=1)[:, None] / linalg.norm(b, axis=1), -1, 1)
    a = a[:, None]
    gaps = np.abs(a - b)
    if metric == "sqeuclidean":
        return (gaps * gaps).sum(-1)
    if metric == "chebyshev":
        return nanmax(gaps, -1, initial=0)
    if metric == "hamming":
        return (a != b).mean(-1)
    if metric == "canberra":
        return where(gaps == 0, 0, gaps / (np.abs(a) + np.abs(b))).sum(-1)
    if metric == "braycurtis":
        return gaps.sum(-1) / np.abs(a + b).sum(-1)
    return linalg.norm(gaps, {"euclidean": 2, "cityblock": 1, "minkowski": p}[metric], -1)

def pdist(X, metric='euclidean', *, p=2):
    return cdist(X, X, metric, p=p)[~tri(len(X), dtype=bool)]

def squareform(X, *, checks=True):
    X = asarray(X)
    if X.ndim == 2:
        if len(X) != X.shape[1] or (checks and (np.any(X != X.T) or diagonal(X).any())):
            raise ValueError("a matrix of distances is symmetric, with zeros on its diagonal")
        return X[~tri(len(X), dtype=bool)]
    n = math.isqrt(2 * X.size) + 1
    if X.shape != (n * (n - 1) // 2,):
        raise ValueError("a list of distances has one for each pair of points")
    upper = zeros((n, n), X.dtype)
    upper[~tri(n, dtype=bool)] = X
    return where(tri(n, dtype=bool), upper.T, upper)

def euclidean(u, v):
    if ndim(u) != 1 or ndim(v) != 1:
        raise ValueError("two vectors are needed")
    return linalg.norm(subtract(u, v))

def cityblock(u, v):
    return np.abs(subtract(u, v)).sum()

def chebyshev(u, v):
    return np.abs(subtract(u, v)).max()

def hamming(u, v):
    if shape(u) != shape(v) or ndim(u) != 1:
        raise ValueError("two vectors of one length are needed")
    return not_equal(u, v).mean()

def sqeuclidean(u, v):
    return (subtract(_double(u), _double(v)) ** 2).sum()

def cosine(u, v):
    return cdist([u], [v], "cosine")[0, 0].astype(result_type(_double(u), _double(v)))
