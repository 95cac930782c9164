"""Putting off an input's maps must leave every batch, and every replica's part, as it was."""

import random
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.tensorflow


@pytest.fixture(scope="module")
def tf():
    import tensorflow

    return tensorflow


def records(tf, count):
    def record(i):
        lists = {"id": [i], "tags": range(i % 4)}
        feature = {
            name: tf.train.Feature(int64_list=tf.train.Int64List(value=list(values)))
            for name, values in lists.items()
        }
        return tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString()

    return tf.data.Dataset.from_tensor_slices([record(i) for i in range(count)])


def parser(tf, parse):
    def parsed(record):
        spec = {"tags": tf.io.VarLenFeature(tf.int64), "id": tf.io.FixedLenFeature([], tf.int64)}
        found = parse(record, spec)
        return {"z": found["id"] * 2, "tags": found["tags"]}, tf.cast(found["id"], tf.float32)

    return tf.autograph.experimental.do_not_convert(parsed)


def pipeline(tf, seed):
    rng = random.Random(seed)

    def reordered(dataset):
        for _ in range(rng.randrange(3)):
            name, arguments = rng.choice(
                [("shuffle", (7, 3)), ("repeat", (2,)), ("skip", (1,)), ("prefetch", (2,))]
            )
            dataset = getattr(dataset, name)(*arguments)
        return dataset

    dataset, size = reordered(records(tf, rng.randrange(20, 30))), rng.choice([4, 6, 7])
    one, drop = parser(tf, tf.io.parse_single_example), rng.random() < 0.4
    if seed % 3 == 0:
        dataset = dataset.batch(size).map(parser(tf, tf.io.parse_example))
    elif seed % 3 == 1:
        dataset = reordered(dataset.map(one, rng.choice([None, 2]))).batch(size, drop)
    else:
        dataset = dataset.apply(tf.data.experimental.map_and_batch(one, size, drop_remainder=drop))
    return reordered(dataset)


def plain(tf, batch):
    """The rows of a batch as lists, with the order of its keys."""
    features, labels = batch
    tags = tf.RaggedTensor.from_sparse(features["tags"]).to_list()
    columns = features["z"].numpy().tolist(), tags, labels.numpy().tolist()
    return [(list(features), *row) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize("seed", range(12))
def test_the_workers_rows_make_up_the_global_batches(tf, seed, monkeypatch):
    from keras_support._core import cluster
    from keras_support._distribute import batches

    workers = 2 + seed % 2
    strategy = SimpleNamespace(
        num_replicas_in_sync=workers, extended=SimpleNamespace(worker_devices=["CPU"])
    )
    expected = [plain(tf, batch) for batch in pipeline(tf, seed)]
    found = [[] for _ in expected]
    for worker in range(workers):
        monkeypatch.setattr(cluster, "worker_index", lambda _, worker=worker: worker)
        own = batches.own_rows(pipeline(tf, seed), strategy)
        for rows, (part, total, _) in zip(found, own, strict=True):
            assert len(part[1]) <= -(-int(total) // workers)
            rows += plain(tf, part)[: int(total) - len(rows)]
    assert found == expected


@pytest.mark.parametrize("fused", [False, True])
def test_a_second_pass_is_shuffled_as_it_would_have_been(tf, fused):
    from keras_support._distribute.deferred_maps import undecoded

    def shuffled():
        numbers = tf.data.Dataset.range(9).map(lambda x: x + 1)
        if fused:
            return numbers.apply(tf.data.experimental.shuffle_and_repeat(9, 2, seed=1))
        return numbers.shuffle(9, seed=1)

    plain_input, input_put_off = shuffled(), shuffled()
    for _ in range(2):
        found = undecoded(input_put_off.batch(18))
        (batch,) = (found.decoded(raw).get_single_element() for raw in found.raw)
        (expected,) = plain_input.batch(18)
        assert found.stages and batch.numpy().tolist() == expected.numpy().tolist()


UNSOUND = {
    "a seeded draw": lambda tf, x: x.map(lambda x: x + tf.random.uniform([], seed=1)).batch(4),
    "python": lambda tf, x: x.map(lambda x: tf.numpy_function(abs, [x], tf.float32)).batch(4),
    "a filter": lambda tf, x: x.map(lambda x: x + 1).filter(lambda x: x > 2).batch(4),
    "a batch's mean": lambda tf, x: x.batch(4).map(lambda x: x - tf.reduce_mean(x)),
    "a batch's size": lambda tf, x: x.batch(4).map(lambda x: x * tf.cast(tf.size(x), x.dtype)),
    "a row for each place": lambda tf, x: x.batch(4).map(lambda x: x * [1.0, 2.0, 3.0, 4.0]),
    "padding": lambda tf, x: x.map(lambda x: tf.range(x)).padded_batch(4),
}


@pytest.mark.parametrize("name", UNSOUND)
def test_what_could_change_a_batch_is_not_divided(tf, name):
    from keras_support._distribute.deferred_maps import undecoded

    numbers = tf.data.Dataset.range(8, output_type=tf.float32)
    assert not undecoded(UNSOUND[name](tf, numbers)).works_by_row


def looked_up(tf, words):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0)
    return words.map(table.lookup, tf.data.AUTOTUNE).batch(2)


SHAPES = {
    "a table": looked_up,
    "no labels": lambda tf, x: x.map(lambda x: ({"word": x}, None)).batch(2),
    "none before": lambda tf, x: x.map(lambda x: (x, None)).cache().batch(2).map(lambda x, _: x),
    "a dict": lambda tf, x: x.batch(2).map(lambda x: {"word": tf.strings.lower(x)}),
    "empty": lambda tf, x: x.map(lambda x: (x, tf.zeros([0]))).cache().batch(2),
    "padded": lambda tf, x: x.map(tf.strings.bytes_split).padded_batch(2).prefetch(1),
    "batched twice": lambda tf, x: x.map(tf.strings.upper).batch(2, True).map(tf.identity).batch(2),
}


@pytest.mark.parametrize("name", SHAPES)
def test_any_shape_of_batch_can_be_decoded_late(tf, name, monkeypatch):
    from keras_support._core import cluster
    from keras_support._distribute import batches, deferred_maps, distributed_evaluation

    def values(batch):
        return tf.nest.map_structure(lambda x: x if x is None else x.numpy().tolist(), batch)

    dataset = SHAPES[name](tf, tf.data.Dataset.from_tensor_slices(["a", "bb", "a", "ccc", "d"]))
    undecoded = deferred_maps.undecoded(dataset)
    decode = distributed_evaluation._decoder(undecoded)
    marked = undecoded.raw.map(distributed_evaluation._with_fingerprints)
    assert [values(decode(raw)) for _, raw in marked] == list(map(values, dataset))

    monkeypatch.setattr(cluster, "worker_index", lambda _: 0)
    extended = SimpleNamespace(worker_devices=["CPU"])
    own = batches.own_rows(dataset, SimpleNamespace(num_replicas_in_sync=2, extended=extended))
    if own is not dataset:
        first = tf.nest.map_structure(lambda x: x if x is None else x[:1], next(iter(dataset)))
        assert values(next(iter(own)).rows) == values(first)
