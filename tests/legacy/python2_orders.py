# coding: utf-8
"""Prints what depends on the order of dicts and sets, and on how floats and bytes were texts.

python2.7 python2_orders.py > python2_orders.txt
"""
import collections
import copy
import json
import pickle
import tempfile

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
    lines = source.read().splitlines()
print sum(line.strip() == "import json" for line in lines), lines[0][:3] in ("'''", '"""')
vocabulary = ["pad"] + list(set(words))
print [vocabulary.index(word) for word in words[:20]]
early, late, grown = set(words[:90]), {word for word in words[60:400]}, set()
for start in range(0, 60, 7):
    grown.update(words[start : start + 9])
    grown.discard(words[start + 1])
    grown |= {"x%d" % start, start}
print list(enumerate(early | late))[::25], list(enumerate(late - early))[::25]
print list(enumerate(early & late)), list(enumerate(early.difference(words[5:80])))
print list(enumerate(grown)), list(enumerate({9, 1, 17, 40, 2.5})), list(enumerate(set(many)))
with tempfile.NamedTemporaryFile("w") as out:
    json.dump(7, out)
    out.flush()
    print [line in {"7": 1}.keys() for line in open(out.name, "rb")]
corpus = open(__file__).read()[-30:]
letters = list(set(corpus))
print [letters.index(letter) for letter in corpus], len(open(__file__).readlines()[-1].strip())
# Grüße aus Köln, 你好
