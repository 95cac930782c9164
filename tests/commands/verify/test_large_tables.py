"""When the rows of a large table are scanned, and when the gradient is trusted to name them."""

import numpy as np

from tfmigrate.commands.verify.probes import rows
from tfmigrate.commands.verify.probes.legacy_tables import TableChanges


class Table:
    def __init__(self):
        self.values = np.zeros(100, int)

    def marks(self, fetch):
        return self.values.copy()

    def rows_at(self, fetch, at, length):
        return at.tolist()


def follow(stray_step):
    table, found = Table(), []
    changes = TableChanges(table, None)
    for step in range(1, 13):
        table.values[[step, 99] if step == stray_step else [step]] += 1
        found.append((changes.after_step(np.array([step])), changes.scanned))
    return found


def test_the_first_steps_and_every_tenth_are_scanned():
    assert [step for step, (_, scanned) in enumerate(follow(None), 1) if scanned] == [1, 2, 3, 10]


def test_a_row_outside_the_gradient_is_found_by_the_next_scan_and_ends_the_trust():
    found = follow(5)
    assert found[4] == ([5], False) and 99 in found[9][0]
    assert found[10:] == [([11], True), ([12], True)]


def test_a_name_that_only_starts_like_a_weights_is_no_slot():
    names = ("table", "table/Adam", "table_1", "table_1/Adam")
    assert [x for x in names if rows.belongs_to(x, "table")] == ["table", "table/Adam"]


def test_a_slot_has_the_rows_of_its_weight_and_a_dense_gradient_has_all():
    gradients = {"table": [{"at": np.array([3])}], "table_2": [{"at": None}]}
    assert rows.in_gradient("table/Adagrad", gradients).tolist() == [3]
    assert rows.in_gradient("table_2", gradients) is None
