"""How a program's replicas exchanged tensors is kept."""

import pytest

from tests.rules.estimator.programs import program, squeezed

RUN = """
config = tf.estimator.RunConfig(train_distribute={})
tf.estimator.Estimator(model_fn, "dir", config).train(input_fn)
"""
NAMED = "chosen = {}" + RUN.format("chosen")
NEW, OLD = "tf.distribute.", "tf.contrib.distribute."
RING = f"{NEW}experimental.CollectiveCommunication.RING"
OPTIONS = f"{NEW}experimental.CommunicationOptions(bytes_per_pack=8)"
COPYING = f"{NEW}HierarchicalCopyAllReduce()"


@pytest.mark.parametrize("main", [RUN, NAMED])
@pytest.mark.parametrize(
    ("strategy", "kept"),
    [
        (f"{NEW}experimental.MultiWorkerMirroredStrategy({RING})", RING),
        (f"{NEW}experimental.MultiWorkerMirroredStrategy(communication=way())", "way()"),
        (f"{NEW}MultiWorkerMirroredStrategy(communication_options={OPTIONS})", OPTIONS),
        (f"{NEW}MirroredStrategy(None, {COPYING})", COPYING),
        (f"{OLD}MirroredStrategy(cross_tower_ops={OLD}AllReduceCrossTowerOps('ring'))", '"RING"'),
        (f"{OLD}MirroredStrategy(cross_device_ops={OLD}AllReduceCrossDeviceOps('nccl'))", None),
        (f"{NEW}MirroredStrategy(['/gpu:0', '/gpu:1'])", None),
    ],
)
def test_the_choice_is_made_before_training(main, strategy, kept):
    result = program(main=main.format(strategy))
    before_training = squeezed(result.text).split(".fit(")[0]
    assert not result.errors
    assert ("set_communication" in result.text) == bool(kept)
    assert not kept or f"set_communication({kept})" in before_training


def test_a_choice_stays_in_the_branch_that_made_it():
    head = (
        "def choose(name):\n    if name == 'many':\n"
        f"        return {NEW}experimental.MultiWorkerMirroredStrategy({RING})\n"
        f"    return {NEW}MirroredStrategy()\n"
    )
    result = program(head=head, main=RUN.format("choose(NAME)"))
    assert f"if name == 'many': set_communication({RING})" in squeezed(result.text)
