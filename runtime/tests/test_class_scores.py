import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

pytestmark = pytest.mark.tensorflow


@pytest.mark.parametrize("average", ["micro", "macro", "weighted"])
@pytest.mark.parametrize("classes", [None, [1, 3, 4]])
def test_they_are_those_of_all_batches_together(average, classes):
    from keras_support import metrics

    random = np.random.RandomState(0)
    labels, guesses, weights = (random.randint(count, size=(6, 5)) for count in (4, 4, 2))
    kinds = metrics.ClassPrecision, metrics.ClassRecall, metrics.ClassFScore
    made = [kind(5, classes, average, beta=2) for kind in kinds]
    for metric in made:
        for rows in (slice(2), slice(2, None)):
            metric.update_state(labels[rows], guesses[rows], weights[rows])
    expected = precision_recall_fscore_support(
        labels.ravel(),
        guesses.ravel(),
        beta=2,
        labels=classes or range(5),
        average=average,
        sample_weight=weights.ravel(),
        zero_division=0,
    )
    assert [float(each.result()) for each in made] == pytest.approx(expected[:3])
