"""WarmStartSettings become the `WarmStart` that a `Checkpoint` takes."""

from tfmigrate.context import Call
from tfmigrate.registry import calls


@calls(
    "tf.estimator.WarmStartSettings",
    signature="ckpt_to_initialize_from, vars_to_warm_start='.*', var_name_to_vocab_info=None, "
    "var_name_to_prev_var_name=None",
    any_version=True,
)
def warm_start_settings(call: Call) -> str:
    call.refuse("var_name_to_vocab_info")
    return call.rewrite(
        call.support("warm_start.WarmStart"),
        drop=["var_name_to_vocab_info"],
        rename={
            "ckpt_to_initialize_from": "path",
            "vars_to_warm_start": "patterns",
            "var_name_to_prev_var_name": "old_names",
        },
        by_position=2,
    )
