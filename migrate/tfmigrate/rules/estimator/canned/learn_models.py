"""contrib.learn's canned models become tf.estimator's, with a head that says whose they are."""

from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls_in, name_rule
from tfmigrate.rules.estimator.canned.defaults import CANNED, FAMILIES
from tfmigrate.rules.estimator.canned.learn_names import CANNED_MODELS, paths

_CLASSES, _WEIGHT = "n_classes weight_column_name", "weight_column_name"
_TRAINING = "gradient_clip_norm enable_centered_bias"
_SETTINGS = "config feature_engineering_fn"
_TABLES = "embedding_lr_multipliers input_layer_min_slice_size"
_DEEP = f"optimizer activation_fn dropout {_TRAINING} {_SETTINGS}"
_BOTH = (
    "linear_feature_columns linear_optimizer _joint_linear_weights dnn_feature_columns "
    f"dnn_optimizer dnn_hidden_units dnn_activation_fn dnn_dropout {_TRAINING}"
)
_PARAMETERS = {
    "LinearClassifier": f"feature_columns model_dir {_CLASSES} optimizer {_TRAINING} _joint_weight "
    f"{_SETTINGS} label_keys",
    "LinearRegressor": f"feature_columns model_dir {_WEIGHT} optimizer {_TRAINING} label_dimension "
    f"_joint_weights {_SETTINGS}",
    "DNNClassifier": f"hidden_units feature_columns model_dir {_CLASSES} {_DEEP} {_TABLES} "
    "label_keys",
    "DNNRegressor": f"hidden_units feature_columns model_dir {_WEIGHT} {_DEEP} label_dimension "
    f"{_TABLES}",
    "DNNLinearCombinedClassifier": f"model_dir {_CLASSES} {_BOTH} {_SETTINGS} {_TABLES} label_keys "
    "fix_global_step_increment_bug",
    "DNNLinearCombinedRegressor": f"model_dir {_WEIGHT} {_BOTH} label_dimension {_SETTINGS} "
    f"{_TABLES} fix_global_step_increment_bug",
}
_OF_HEAD = ("n_classes", "label_dimension", "weight_column_name", "label_keys")
_JOINT = ("_joint_weight", "_joint_weights", "_joint_linear_weights")
_DROPPED = ("enable_centered_bias", "feature_engineering_fn", "input_layer_min_slice_size")


@calls_in({name: ", ".join(_PARAMETERS[kind].split()) for name, kind in CANNED_MODELS.items()})
def canned_model(call: Call) -> str:
    call.refuse("feature_engineering_fn")
    if call.constant("enable_centered_bias", False) is not False:
        call.refuse("enable_centered_bias")
    family = call.member.removesuffix("Classifier").removesuffix("Regressor")
    kind = "RegressionHead" if call.member.endswith("Regressor") else "ClassificationHead"
    options = ", ".join(f"{name}={call[name]}" for name in _OF_HEAD if name in call.arguments)
    call.report(CANNED, f"{call.member} has the defaults of contrib.learn")
    return call.rewrite(
        call.spell(f"tf.estimator.{family}Estimator"),
        drop=[*_OF_HEAD, *_DROPPED, *(x for x in FAMILIES[family].optimizers if not call.given(x))],
        rename=dict.fromkeys(_JOINT, "joint_weights"),
        by_position=0,
        add={"head": f"{call.support(f'v1.contrib_canned.{kind}')}({options})"},
    )


_KEYS = ("CLASSES", "LOGISTIC", "LOGITS", "PROBABILITIES", "SCORES")
_KEYS_IN = paths("PredictionKey", "estimators", "estimators.prediction_key")


@name_rule(*(f"{owner}.{key}" for owner in _KEYS_IN for key in _KEYS))
def prediction_key(site: Site) -> str:
    return site.literal(site.member.lower())
