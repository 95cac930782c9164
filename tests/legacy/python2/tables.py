class Settings(object):
    def values(self):
        return {"size": 2}


def schema():
    return {1: "label", 2: "x", 3: "unused"}


def drop(table, key):
    del table[key]


def pruned():
    names, table = schema().values(), schema()
    names.remove("label")
    for index, key in enumerate(table.keys()):
        drop(table, key)
    pairs = zip(names, range(2))
    return names, table, list(pairs), list(pairs)


def settings():
    return Settings().values()
