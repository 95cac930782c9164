"""The functions of `tf.losses` that read collections. The losses are in support_names.py."""

from tfmigrate.context import Call, Unsupported
from tfmigrate.registry import calls


@calls("tf.losses.get_regularization_loss", signature="scope=None, name=None")
def regularization_loss(call: Call) -> str:
    return call.rewrite(call.support("weights.regularization_loss"), drop=["name"])


@calls(
    "tf.losses.get_regularization_losses",
    "tf.contrib.losses.get_regularization_losses",
    "tf.contrib.slim.losses.get_regularization_losses",
    signature="scope=None",
)
def regularization_losses(call: Call) -> str:
    return call.rewrite(call.support("weights.regularization_losses"))


@calls("tf.losses.get_losses", signature="scope=None, loss_collection=None")
@calls("tf.losses.get_total_loss", signature="add_regularization_losses=1, name=None, scope=None")
def collected_losses(call: Call) -> None:
    if call.given("scope"):
        raise Unsupported(
            f"{call.name} chooses losses by the names of their ops, which are gone",
            "Keep the losses of that scope in a list, and add them up.",
        )
