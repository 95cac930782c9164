"""Reading large records by their places must give the records that TensorFlow gives, in order."""

import pytest

pytestmark = pytest.mark.tensorflow

LARGE = 20_000


@pytest.fixture(scope="module")
def tf():
    import tensorflow

    return tensorflow


def write(tf, folder, counts=(5, 0, 2, 7), size=LARGE, compression=None):
    paths = [str(folder / f"part é {index}") for index in range(len(counts))]
    for path, count in zip(paths, counts, strict=True):
        with tf.io.TFRecordWriter(path, compression) as writer:
            for row in range(count):
                writer.write(f"{path[-1]}.{row}".encode().ljust(size * (row % 3 != 1)))
    return paths


def shuffled(tf, paths):
    return tf.data.Dataset.list_files(paths, seed=3).repeat(2)


READERS = {
    "a list": lambda tf, x: tf.data.TFRecordDataset(x),
    "parallel reads": lambda tf, x: tf.data.TFRecordDataset(shuffled(tf, x), num_parallel_reads=3),
    "tuned reads": lambda tf, x: tf.data.TFRecordDataset(x, num_parallel_reads=tf.data.AUTOTUNE),
    "flat_map": lambda tf, x: shuffled(tf, x).shard(2, 1).flat_map(tf.data.TFRecordDataset),
    "interleave": lambda tf, x: shuffled(tf, x).interleave(tf.data.TFRecordDataset, 3, 2),
    "in parallel": lambda tf, x: shuffled(tf, x).interleave(tf.data.TFRecordDataset, 3, 2, 2),
    "contrib's": lambda tf, x: shuffled(tf, x).apply(
        tf.data.experimental.parallel_interleave(tf.data.TFRecordDataset, 2, 2)
    ),
}


@pytest.mark.parametrize("name", READERS)
def test_batches_are_the_same_in_every_pass(tf, tmp_path, name, monkeypatch):
    from keras_support._distribute import record_offsets
    from keras_support._distribute.deferred_maps import undecoded

    monkeypatch.setattr(record_offsets, "_RECORDS_PER_SCAN", 2)
    paths = write(tf, tmp_path)
    plain, put_off = (READERS[name](tf, paths).shuffle(4, seed=1).batch(3) for _ in range(2))
    for _ in range(2):
        found = undecoded(put_off)
        assert found.works_by_row
        batches = [found.decoded(raw).get_single_element().numpy().tolist() for raw in found.raw]
        assert batches == [batch.numpy().tolist() for batch in plain]


def test_any_other_reading_stays_as_it_is(tf, tmp_path):
    from keras_support._distribute.record_offsets import by_place

    records, paths = tf.data.TFRecordDataset, write(tf, tmp_path)
    names, other = tf.data.Dataset.from_tensor_slices(paths), tf.constant(paths[0])
    assert by_place(names.flat_map(records))
    for dataset in [
        records(paths, "GZIP"),
        records([*paths, "gs://bucket/records"]),
        names.flat_map(lambda x: records(x).skip(1)),
        names.flat_map(lambda x: records([x, x])),
        names.flat_map(lambda x: records(paths[0])),
        names.flat_map(lambda x: records(other)),
        names.flat_map(tf.data.TextLineDataset),
        names.map(lambda x: x + ".copy").flat_map(records),
    ]:
        assert by_place(dataset) is None
    assert by_place(records(write(tf, tmp_path, size=100))) is None


@pytest.mark.parametrize("cut", [3, LARGE + 10])
def test_a_file_that_is_cut_short_gives_its_records_and_then_an_error(tf, tmp_path, cut):
    from keras_support._distribute.record_offsets import by_place

    (path,) = write(tf, tmp_path, [4])
    with open(path, "r+b") as file:
        file.truncate(file.seek(0, 2) - cut)
    places = iter(by_place(tf.data.TFRecordDataset(path))[0])
    assert len([next(places) for _ in range(3)]) == 3
    with pytest.raises(tf.errors.OpError, match="has a broken record at byte"):
        next(places)


def test_a_changed_record_fails_its_checksum(tf, tmp_path):
    from keras_support._distribute.record_offsets import by_place

    (path,) = write(tf, tmp_path, [1])
    with open(path, "r+b") as file:
        file.seek(100)
        file.write(b"?")
    places, stage = by_place(tf.data.TFRecordDataset(path))
    with pytest.raises(tf.errors.DataLossError):
        list(stage.apply(places))
