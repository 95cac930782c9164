"""WarmStartSettings become the `WarmStart` that a `Checkpoint` takes."""

from tfmigrate.engine.tables import Rewrite, equivalents, rewrites

_PARAMETERS = """
    ckpt_to_initialize_from>path vars_to_warm_start>patterns var_name_to_vocab_info>vocabularies
    var_name_to_prev_var_name>old_names
"""
_SETTINGS = Rewrite("callbacks.WarmStart", _PARAMETERS, by_position=2)
rewrites("tf.estimator.WarmStartSettings", _SETTINGS, any_version=True)
_VOCABULARIES = {f"tf.{x}.VocabInfo": "callbacks.VocabularyChange" for x in ("estimator", "train")}
equivalents(_VOCABULARIES, any_version=True)
