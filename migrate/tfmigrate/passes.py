"""Every pass by name, in order, with the reason for its place and the rules that it runs.

Each pass sees the text that the one before left. A member is "module:function" for one rule under
`rules`, or "module" for all of its rules that are not listed alone. Rules that look at the same
node, or at the whole project, run in the order of this list, and then in that of their module.
"""

from tfmigrate.engine.registry import Pass, with_rules
from tfmigrate.rules.session.edits import is_for_sessions

PASSES = with_rules(
    "tfmigrate.rules",
    Pass(
        "sessions_given_up",
        "Finds each session by its line, so it needs the user's own text. Its TODO keeps every "
        "later pass away. The last passes must know what was needless in that text already.",
        ["session.unconverted:mark_retreats", "finish.tidying.mending:note_the_users_own"],
    ),
    # Python and other libraries.
    Pass(
        "library_imports",
        "Libraries come first, while a value can still be followed from the session that fetched "
        "it. A name means what its import says, so imports lead.",
        ["prepare.libraries.names:moved_imports"],
    ),
    Pass(
        "library_names",
        "The passes for members and arguments look functions up under today's names.",
        ["prepare.libraries.names:moved_names"],
    ),
    Pass(
        "library_members",
        "A renamed method's arguments are checked under its new name.",
        ["prepare.libraries.generators", "prepare.libraries.members"],
    ),
    Pass(
        "library_arguments",
        "Needs each function and method under today's name.",
        ["prepare.libraries.arguments", "prepare.keras1"],
    ),
    Pass(
        "array_scalars",
        "Works out the rank of a value from today's functions and arguments.",
        ["prepare.libraries.scalars"],
    ),
    Pass(
        "data_frames",
        "Rewrites whole statements, whose calls must be current by then.",
        ["prepare.libraries.frames"],
    ),
    Pass(
        "encoded_columns",
        "Needs each change to a column in the one form that `data_frames` gives it.",
        ["prepare.libraries.frames:encoded_text", "prepare.libraries.frames:number_among_texts"],
    ),
    Pass(
        "changed_results",
        "Wraps values in helpers, behind which the passes above could not have followed them.",
        ["prepare.libraries.results", "prepare.python2_dicts", "prepare.python2_strings"],
    ),
    # Legacy code takes the forms that later passes know. It stays TF1 code.
    Pass(
        "names_in_text",
        "The names that it writes out are TF1's still, and every later pass converts or reports "
        "them.",
        ["prepare.named_in_text"],
    ),
    Pass(
        "version_switches",
        "No rule for TensorFlow should convert or report a branch that never ran.",
        ["prepare.version_switches"],
    ),
    Pass(
        "export_decorators",
        "Knows them by their private names, which `private_names` respells.",
        ["prepare.private_names:annotations"],
    ),
    Pass(
        "indirect_code",
        "Writes out what a helper hid, so that the rules from here on can see it.",
        [
            "prepare.accessors",
            "prepare.slim_training",
            "prepare.evaluation_loops",
            "prepare.profiling",
            "prepare.companions",
            "prepare.old_spellings",
            "prepare.log_switches",
            "prepare.private_helpers",
            "prepare.random_selector",
            "estimator.tpu_ops",
            "estimator.refused_specs",
        ],
    ),
    Pass(
        "private_names",
        "Later rules need to know only the public name of each thing.",
        ["prepare.private_names:public_equivalent"],
    ),
    Pass(
        "estimator_signatures",
        "Model functions and calls of a base class get the one form whose arguments later passes "
        "bind.",
        ["estimator.canned.learn:model_functions", "estimator.subclass_members:call_through_base"],
    ),
    Pass(
        "unpacked_options",
        "The rules for Estimators bind each argument, which a `**` would hide.",
        ["estimator.unpacking"],
    ),
    Pass(
        "contrib_learn",
        "Every Estimator becomes a plain call of `tf.estimator`, which is all that later passes "
        "know.",
        [
            "estimator.canned.learn",
            "estimator.canned.learn_models",
            "estimator.canned.learn_runs",
            "estimator.canned.values",
            "estimator.subclass_members:subclass_members",
            "prepare.contrib_summaries",
        ],
    ),
    Pass(
        "canned_defaults",
        "Defaults are written out while the source version can still be told. Datasets get the "
        "one form that the rules for batch sizes and shuffles know.",
        [
            "api.datasets",
            "api.graph_mode:unfetched_op",
            "estimator.canned.defaults",
            "estimator.canned.heads:spec_of_head",
            "estimator.canned.keras_models",
        ],
    ),
    Pass(
        "graph_collections",
        "The default graph's collections become plain functions, before `old_distribution` and "
        "the rules for sessions look at what else is asked of it.",
        ["api.models.collections:default_graph_method", "api.training.own_gradients:override"],
    ),
    Pass(
        "old_distribution",
        "TPU branches, towers and the like go, and inputs get one spelling, before hooks and "
        "iterators are followed through them.",
        [
            "estimator.default_graph",
            "estimator.hooks.debugger",
            "estimator.hooks.fed_values:fed_once",
            "estimator.horovod:directory_of_rank_zero",
            "estimator.horovod:directory_by_branch",
            "estimator.horovod:all_reduce",
            "estimator.horovod:all_gather",
            "estimator.input_iterators",
            "estimator.towers",
            "estimator.tpu:tpu_branch",
        ],
    ),
    Pass(
        "tpu_configs",
        "Removes what only TPU settings read, which is known once the TPU branches are gone.",
        ["estimator.tpu:tpu_configs"],
    ),
    Pass(
        "tpu_specs",
        "Like the configs, specs become those of `tf.estimator` before the rules for hooks and "
        "scaffolds read them.",
        ["estimator.tpu:tpu_spec"],
    ),
    Pass(
        "session_hooks",
        "Takes a Session program's hooks before `hooks` takes them for an Estimator's.",
        ["session.hooks"],
    ),
    Pass(
        "hooks",
        "Before the rules for sessions and names, which would take a hook's graph and session for "
        "a program's, and drop arguments that are needed here.",
        [
            "estimator.hooks.own_hooks:own_hooks",
            "estimator.hooks.scaffolds",
            "estimator.hooks.serving:serving_placeholders",
            "estimator.hooks.serving:own_exporters",
            "api.training.assignments:summed_variables",
            "estimator.keras_optimizers",
            "estimator.input_iterators:input_iterators",
        ],
    ),
    Pass(
        "hook_tensors",
        "Needs the converted hooks, and the `name` arguments that `api` drops.",
        ["estimator.hooks.fed_values:fed_by_callbacks", "estimator.named_tensors:logged_tensors"],
    ),
    # Session programs. Their models are marked here, so that the rules for names see model code.
    Pass(
        "keras_sessions",
        "A session that Keras has goes or becomes a plain one, before it is reported as staying.",
        ["session.unconverted:configuring_sessions", "session.keras_sessions:backend_session"],
    ),
    Pass(
        "runs_without_steps",
        "The passes that give a session a model must not see one that needs none, nor take the run "
        "of an assignment for a step.",
        ["session.weightless.rewriting", "session.assignments"],
    ),
    Pass(
        "session_graphs",
        "Says which sessions stay. In the others, a graph's methods become functions, the one "
        "form that the next passes know.",
        ["session.unconverted", "session.mixed_statements"],
    ),
    Pass(
        "mixed_statements",
        "The next passes need each statement either to build a graph or to drive one.",
        ["session.mixed_statements:split_statements"],
    ),
    Pass(
        "session_names",
        "Sessions are renamed, and their arguments freed of graph code, before any code is marked.",
        ["session.preparation"],
    ),
    Pass(
        "graph_models",
        "Marks the code that builds each graph, and names the model of each run.",
        ["session.graph_models"],
    ),
    Pass(
        "session_runs",
        "Needs to know the model of each run, and must see `tf.Session` before `api` does.",
        [
            "session.lookups",
            "session.keras_sessions",
            "session.runs",
            "session.graph_names",
            "session.queues",
            "session.support_calls",
            "session.rare_summaries",
        ],
        sees=is_for_sessions,
    ),
    Pass(
        "session_checks",
        "Before `api`, which would hide what is left of a half-converted program, and drop the "
        "calls that chose the kind of variable.",
        [
            "session.unconverted:check_converted",
            "session.updated_weights",
            "session.block_tidying:merge_aliases",
            "session.block_tidying:dissolve_opened_blocks",
        ],
    ),
    # TensorFlow's names, and what makes their results the same on any number of workers.
    Pass(
        "keras_layers",
        "Before `api`, which has its own say about the names under `tf.keras`.",
        [
            "api.models.keras_layers",
            "api.models.random_initial_values",
            "api.models.keras_arguments",
            "api.models.keras_modes",
            "api.models.statistics",
        ],
    ),
    Pass(
        "api",
        "Converts one legacy name at a time, once the structure around it is known.",
        [
            "api.audio",
            "api.behavior",
            "api.changed_ops",
            "api.columns.contrib_columns",
            "api.columns.feature_columns",
            "api.columns.layers",
            "api.columns.members",
            "api.contrib_ops",
            "api.distributions",
            "api.embeddings",
            "api.flags",
            "api.graph_mode",
            "api.graph_objects",
            "api.keras_names",
            "api.logs",
            "api.models.collections",
            "api.models.layers",
            "api.models.partitions",
            "api.models.regularizers",
            "api.models.rnn",
            "api.models.scopes",
            "api.models.seq2seq",
            "api.models.slim",
            "api.models.slim_data",
            "api.models.slim_nets",
            "api.models.variables",
            "api.datasets:element_structure",
            "api.dimensions",
            "api.private_helpers",
            "api.removed_ops",
            "api.renames",
            "api.sample_data",
            "api.summaries",
            "api.tables",
            "api.tensorflow_aliases",
            "api.training.decays",
            "api.training.global_step",
            "api.training.half_precision",
            "api.training.losses",
            "api.training.metrics",
            "api.training.own_gradients",
            "api.training.support_names",
            "api.training.train_ops",
            "api.vocabulary_processor",
            "distribution.servers",
            "estimator.canned.extenders",
            "estimator.canned.heads",
            "estimator.canned.learn:metric_spec",
            "estimator.hooks.own_hooks:base_as_value",
            "estimator.hooks.serving",
            "api.models.initializers",
            "api.other_libraries",
            "api.training.assignments",
            "api.training.gradients",
            "api.training.optimizers",
            "estimator.hooks.standard_hooks",
            "estimator.named_tensors",
            "estimator.run_config",
            "estimator.warm_start_settings",
        ],
        ends_tf1=True,
    ),
    Pass(
        "seeds",
        "Looks for today's names of shuffles and masks.",
        ["distribution.padded_masks", "distribution.shuffles"],
    ),
    Pass(
        "variable_order",
        "Tells which loops make variables by the names of keras_support that `api` wrote.",
        ["distribution.variable_order", "api.training.penalties"],
    ),
    Pass(
        "size_settings",
        "Finds the model's code while model functions are still whole.",
        ["estimator.size_settings", "estimator.model.reshaping:statistics_blocks"],
    ),
    Pass(
        "session_blocks",
        "Tells what needs no trace by the names that `api` wrote.",
        ["session.block_tidying"],
    ),
    Pass(
        "session_classes",
        "Moves code whole, so every rule for model code has run.",
        ["api.training.unfetched_updates", "session.model_classes"],
    ),
    # Estimators become Keras models.
    Pass(
        "whole_model_functions",
        "A model function takes in the helper that makes its specs, which the next pass may move.",
        ["estimator.model.reshaping:spec_helpers", "estimator.model.reshaping:wrapping_lambdas"],
    ),
    Pass(
        "late_returns",
        "A model function can be divided only if nothing but the mode chooses its `return`.",
        ["estimator.late_returns", "estimator.model.reshaping:forward_passes"],
    ),
    Pass(
        "estimators",
        "Model functions, Estimators and their uses change together, since each needs the others. "
        "Their code is converted by now.",
        ["estimator.estimator_program"],
    ),
    Pass(
        "horovod",
        "The calls go only after `estimators` has read them, and only where it converted.",
        ["estimator.horovod"],
    ),
    Pass(
        "estimator_remains",
        "Converts the configs, specs and inputs that `estimators` did not dissolve.",
        [
            "estimator.horovod:left_over",
            "estimator.run_config:run_config",
            "estimator.run_config:replace",
            "estimator.inputs",
            "estimator.spec_dicts",
            "estimator.subclasses",
            "prepare.python2_strings:predicted_strings",
            "prepare.python2_strings:passed_strings",
        ],
    ),
    Pass(
        "top_level_classes",
        "Moves a model's class whole, so its specs are converted by now. Lifting needs to see its "
        "settings as attributes.",
        ["estimator.model.hoisting"],
    ),
    Pass(
        "gpu_memory",
        "Reads the ConfigProto that the next passes remove.",
        ["estimator.gpu_memory"],
    ),
    Pass(
        "session_configs",
        "A ConfigProto is unused only once its RunConfig is converted.",
        ["estimator.session_config"],
    ),
    Pass(
        "session_options",
        "Those that nothing uses are gone by now.",
        ["session.options"],
    ),
    Pass(
        "session_makers",
        "Such a function is empty only once the options are gone.",
        ["session.own_classes:inline_session_makers"],
    ),
    Pass(
        "session_owners",
        "A class can become the model once its steps are methods, and its session is just a name.",
        ["session.own_classes"],
    ),
    Pass(
        "session_weights",
        "The next pass moves whole statements, so a weight must be one of its own by then.",
        ["session.lifting.scoped_weights"],
    ),
    Pass(
        "session_steps",
        "Divides the constructors that `session_classes` and `session_owners` left.",
        ["session.lifting.step_models"],
    ),
    Pass(
        "late_settings",
        "The ops that a setting must precede are in their final places, and the strategy is not.",
        ["distribution.late_settings"],
    ),
    Pass(
        "strategy",
        "It must precede the first op and follow the device settings, so both are in their final "
        "places.",
        ["distribution.strategy_placement"],
    ),
    # The generated classes take the shape of Keras code.
    Pass(
        "lift_statistics",
        "Dissolves a function of metrics, whose statements the next pass can then lift.",
        ["lift.models:statistics"],
    ),
    Pass(
        "lift_attributes",
        "Needs the generated classes, with nothing left to convert in them.",
        ["lift.models:attributes"],
    ),
    Pass(
        "lift_blocks",
        "The functions that it makes of the bodies of loops become layers in the next pass.",
        ["lift.helpers.blocks"],
    ),
    Pass(
        "lift_helpers",
        "Takes what could not become a stock Keras layer, and adds to the constructors that the "
        "last pass wrote.",
        ["lift.helpers.lifting"],
    ),
    Pass(
        "variable_names",
        "No later rule looks for a variable under its old name, or moves a model's statements.",
        ["lift.variable_names", "estimator.model.tidying"],
    ),
    # What the program does beside its model.
    Pass(
        "effects",
        "Needs to know which scripts make the strategy. The calls that it wraps are hidden from "
        "later rules.",
        ["distribution.clocks", "distribution.file_writes"],
    ),
    # Tidying and reporting.
    Pass(
        "last_names",
        "Takes what no earlier rule took with it, which is known only now. It may leave an import "
        "unused.",
        [
            "api.tables:tables_initializer",
            "finish.annotations",
            "prepare.libraries.names:imports_of_submodules",
            "prepare.profiling:run_message",
            "estimator.tpu:refused_flag",
            "lift.idle_parameters",
            "lift.inner_scopes",
            "session.lifting.scoped_weights:own_variables",
            "session.session_types",
        ],
    ),
    Pass(
        "tidying",
        "No later rule leaves code dead. What it removes may have been the last use of an import.",
        ["finish.tidying.mending"],
        rounds=12,
    ),
    Pass(
        "unused_imports",
        "No later rule adds or removes a use.",
        ["finish.unused_imports", "finish.star_imports"],
    ),
    Pass(
        "import_names",
        "A name is free only once the unused import that held it is gone.",
        ["finish.import_names"],
    ),
    Pass(
        "first_import",
        "It must precede every other import, and no later rule adds one.",
        ["distribution.same_data"],
    ),
    Pass(
        "line_layout",
        "The code is final, so widths are too.",
        ["finish.line_layout"],
    ),
    Pass(
        "report",
        "Judges the final text. A line gets the error of the first rule that has one for it, and "
        "the TODOs are written once every finding is in.",
        [
            "finish.leftovers",
            "prepare.libraries.names:removed_names",
            "finish.lost_names",
            "finish.without_model",
            "finish.members.checking",
            "finish.remote_paths",
            "finish.todos",
        ],
    ),
)
