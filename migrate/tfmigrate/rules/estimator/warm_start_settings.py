"""WarmStartSettings become the `WarmStart` that a `Checkpoint` takes."""

from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule


@calls(
    "tf.estimator.WarmStartSettings",
    signature="ckpt_to_initialize_from, vars_to_warm_start='.*', var_name_to_vocab_info=None, "
    "var_name_to_prev_var_name=None",
    any_version=True,
)
def warm_start_settings(call: Call) -> str:
    return call.rewrite(
        call.support("callbacks.WarmStart"),
        rename={
            "ckpt_to_initialize_from": "path",
            "vars_to_warm_start": "patterns",
            "var_name_to_vocab_info": "vocabularies",
            "var_name_to_prev_var_name": "old_names",
        },
        by_position=2,
    )


@name_rule("tf.estimator.VocabInfo", "tf.train.VocabInfo", any_version=True)
def vocabulary_change(site: Site) -> str:
    return site.support("callbacks.VocabularyChange")
