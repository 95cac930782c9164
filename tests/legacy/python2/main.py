"""`python2.7 main.py > printed.txt` records what this prints."""
import math
from shapes import areas
import tables

if 0:
    import tensorflow


def show(*values):
    print repr(values)


def rate(epoch, every):
    return 0.5 ** (epoch / every)


def halve(counts, key, by):
    counts[key] /= by
    by /= 2
    return(by)/by, -(by/4), counts[key]/by/2, 7/(by/2.0), (by + 1) / (  # Why.
        by - 1)


def share(steps):
    return 1 / steps


show([rate(epoch, 3) for epoch in range(7)], rate(1, 2.0))
show(halve({"a": 45}, "a", 4), halve([45.0], 0, 5.0), halve([-45], 0, 7))
show(share(math.ceil(3.5)), share(int(math.floor(4.5))), share(round(1.5)))
show(round(0.5), round(2.5), round(-2.5), round(0.49999999999999994), int(round(7 / 2)))
total = 0
for value in (1, 2):
    total += value
show(total / 2, areas.of(7, 3), tables.pruned(), tables.settings())
show(filter(str.isdigit, "a1b2"), filter(None, (0, 1)), filter(None, "a  b".split(" ")))
queue = [1, 2]
for item in map(abs, queue):
    queue.append(item)
show(queue)
show(round(0.125, 2), round(2.675, 2), round(-25, -1), round(3, 1) / 2, round(float("inf")))
best = top = None
for score in (-2, 3, 1):
    if score > best:
        best = score
    top = max(top, score)
show(best, top)
