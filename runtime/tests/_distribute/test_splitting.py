"""Several replicas train as one device does on the global batch."""

import pytest

from tests.harness.processes import results

pytestmark = pytest.mark.tensorflow
sweep = pytest.mark.sweep

# With the collectives of a step: one for dense gradients and the loss, and one for sparse ones.
ORDINARY = {
    "dense": 1,
    "attention": 2,
    "lstm": 2,
    "gru": 2,
    "keras_lstm": 2,
    "tagger": 2,
    "sparse": 2,
    "common_lookup": 2,
    "normalized": 4,
    "normalized_in_a_branch": 4,
    "squeezed": 1,
}
QUICK = ["sparse", "size_from_a_setting", "ready_made", "side_input"]
# Why each step takes one batch. The other models of `tied_models.py` log nothing.
TAKE_ONE = {
    "literal_in_batch": "mixes the examples",
    "row_for_each_example": "for each place in a batch",
    "batch_of_one": "a batch of one",
    "divided_by_a_number": "may be the batch size",
    "terms_times_a_fraction": "may be the batch size",
    "generator_divided_by_a_number": "may be the batch size",
    "filtered_batches": "may be the batch size",
    "plateau_is_no_padding": "show no padding",
    "graphs": "hold within one batch",
    "places_as_labels": "hold within one batch",
    "time_major": "steps along the first axis",
    "value_of_each_batch": "a value of its own",
    "padded_in_front": "show no padding",
    "sharded_in_batch": "mixes the examples",
}
QUICK_TIED = [
    *("literal_mean", "literal_means_by_hand", "literal_in_batch", "divided_by_a_number"),
    *("graphs", "padded_with_five", "padded_in_front", "short_last_window"),
]


@pytest.mark.parametrize(
    ("workers", "replicas", "seed", "models"),
    [
        (1, 2, 100, 1),
        (1, 3, 0, 1),
        pytest.param(1, 2, 101, 12, marks=sweep),
        pytest.param(1, 3, 10, 12, marks=sweep),
        pytest.param(2, 1, 200, 12, marks=sweep),
    ],
)
def test_random_losses_have_the_gradients_of_one_device(folder, workers, replicas, seed, models):
    for found in results(
        folder, ["random_losses.py", seed, models, 2 * models], workers=workers, replicas=replicas
    ):
        assert len(found) == 3 * models
        for name, result in found.items():
            assert result["wrong"] == [], name
            assert len(result["warnings"]) <= name.startswith("tied"), name
        if models > 1:  # Some keep a batch for each replica, and some take one.
            assert {len(x["warnings"]) for name, x in found.items() if "tied" in name} == {0, 1}


@pytest.mark.parametrize(
    ("workers", "replicas", "chosen"),
    [(1, 2, QUICK), pytest.param(1, 3, [], marks=sweep), pytest.param(2, 1, [], marks=sweep)],
)
def test_models_train_as_on_one_device_in_few_collectives(folder, workers, replicas, chosen):
    for found in results(
        folder, ["divided_models.py", *chosen], workers=workers, replicas=replicas
    ):
        assert found.keys() >= set(QUICK)
        for name, result in found.items():
            assert result["wrong"] == [], name
            assert result["warnings"] == [], name
            # A worker that decodes only its own rows must also exchange their widths and counts.
            if name in ORDINARY and not (name == "sparse" and workers > 1):
                assert result["collectives"] == ORDINARY[name], name


@pytest.mark.parametrize(
    ("workers", "replicas", "chosen"),
    [
        (1, 2, QUICK_TIED),
        (2, 1, ["literal_sum_and_ratio", "sharded_in_batch"]),
        pytest.param(1, 3, [], marks=sweep),
        pytest.param(2, 1, [], marks=sweep),
    ],
)
def test_a_model_for_one_size_of_batch_trains_as_on_one_device(folder, workers, replicas, chosen):
    for found in results(folder, ["tied_models.py", *chosen], workers=workers, replicas=replicas):
        assert found.keys() >= set(chosen or TAKE_ONE)
        for name, result in found.items():
            assert result["wrong"] == [], name
            assert len(result["warnings"]) == (name in TAKE_ONE), name
            assert all(TAKE_ONE[name] in warning for warning in result["warnings"]), name


@sweep
def test_batches_that_would_give_other_numbers_are_refused(folder):
    causes = {"hidden_batching": "single_batches", "late_side_value": "now has a value of its own"}
    for found in results(folder, ["tied_models.py", *causes], workers=2):
        for name, cause in causes.items():
            assert [cause in error for error in found[name]["refused"]] == [True], name
