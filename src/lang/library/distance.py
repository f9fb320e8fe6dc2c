# Distances between the rows of two matrices.

def cdist(XA, XB, metric='euclidean', *, p=2):
    a, b = asarray(XA, float64), asarray(XB, float64)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[1]:
        raise ValueError("two matrices with as many columns are needed")
    if metric == "correlation":
        return cdist(a - a.mean(1, keepdims=True), b - b.mean(1, keepdims=True), "cosine")
    if metric == "cosine":
        return 1 - clip(a @ b.T / linalg.norm(a, axis=1)[:, None] / linalg.norm(b, axis=1), -1, 1)
    a = a[:, None]
    gaps = np.abs(a - b)
    if metric == "sqeuclidean":
        return (gaps * gaps).sum(-1)
    if metric == "hamming":
        return (a != b).mean(-1)
    if metric == "canberra":
        return where(gaps == 0, 0, gaps / (np.abs(a) + np.abs(b))).sum(-1)
    if metric == "braycurtis":
        return gaps.sum(-1) / np.abs(a + b).sum(-1)
    return linalg.norm(gaps, {"euclidean": 2, "cityblock": 1, "chebyshev": inf, "minkowski": p}[metric], -1)
