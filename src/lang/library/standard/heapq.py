# Binary heaps in lists, whose items end in the same places as in CPython.

def _rise(heap, top, at, item):
    # Puts the item at `at`, or as far towards `top` as it is less than its parents.
    while at > top:
        parent = (at - 1) // 2
        if not item < heap[parent]:
            break
        heap[at] = heap[parent]
        at = parent
    heap[at] = item

def _sink(heap, top, item):
    # The lesser children move up until a leaf is free, from which the item rises.
    at, child, end = top, 2 * top + 1, len(heap)
    while child < end:
        if child + 1 < end and not heap[child] < heap[child + 1]:
            child += 1
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    _rise(heap, top, at, item)

def heappush(heap, item, /):
    heap.append(item)
    _rise(heap, 0, len(heap) - 1, item)

def heapreplace(heap, item, /):
    least = heap[0]
    _sink(heap, 0, item)
    return least

def heappop(heap, /):
    last = heap.pop()
    return heapreplace(heap, last) if heap else last

def heappushpop(heap, item, /):
    return heapreplace(heap, item) if heap and heap[0] < item else item

def heapify(heap, /):
    for at in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, at, heap[at])

def nsmallest(n, iterable, key=None):
    return sorted(iterable, key=key)[:max(n, 0)]

def nlargest(n, iterable, key=None):
    return sorted(iterable, key=key, reverse=True)[:max(n, 0)]
