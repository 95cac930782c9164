"""Prints what depends on the order of dicts and on how floats and bytes were texts.

python2.7 python2_orders.py > python2_orders.txt
"""
import collections
import copy
import json
import pickle

if 0:
    import tensorflow


def counted(words):
    counts = collections.defaultdict(int)
    for word in words:
        counts[word] += 1
    return counts


words = ["w%d" % (n * n % 997) for n in xrange(1500)]
ids = dict((word, n) for n, word in enumerate(counted(words)))
print [ids[word] for word in words[:40]]
print [word for word, _ in collections.Counter(words).most_common(12)]
few = {"b": 1, "a": 2, "zz": 3}
many = {"age": 1, "sex": 2, "fare": 3, "class": 4, "port": 5, "name": 6, "deck": 7, "": 8}
print few.keys()[0], few.values(), [key for key in few], list(enumerate(many.keys()))
mixed = {}
for key in [9, 1, -1, 40, (1, "a"), ("b", "c"), 2, 1000, 17]:
    mixed[key] = key
places = {}
for key in mixed:
    places[key] = len(places)
print [places[key] for key in (9, 1, -1, 40, (1, "a"), ("b", "c"), 2, 1000, 17)]
print json.dumps(few), pickle.loads(pickle.dumps(few)) == few, copy.deepcopy(few).keys()
rate = 0.1 * 3
print_me = [str(rate), "run_%s_%d" % (rate / 7, 2), "{}".format(rate * 1e12), str(rate * 10)]
print print_me
with open(__file__, "rb") as source:
    lines = source.readlines()
print sum(line.strip() == "import json" for line in lines), lines[0][:3] in ("'''", '"""')
