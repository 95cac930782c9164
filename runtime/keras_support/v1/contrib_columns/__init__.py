"""The feature columns of contrib.layers, with their own order, hashing and variable names."""

from typing import TYPE_CHECKING

from ..._lazy import lazy_exports

if TYPE_CHECKING:
    from .applying import (
        input_from_feature_columns,
        joint_weighted_sum_from_feature_columns,
        sequence_input_from_feature_columns,
        weighted_sum_from_feature_columns,
    )
    from .crosses import SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY, CrossedColumn, crossed_column
    from .dense import (
        BucketizedColumn,
        EmbeddingColumn,
        OneHotColumn,
        RealValuedColumn,
        bucketized_column,
        embedding_column,
        infer_real_valued_columns,
        infer_real_valued_columns_from_input,
        infer_real_valued_columns_from_input_fn,
        one_hot_column,
        real_valued_column,
        shared_embedding_columns,
    )
    from .sparse import (
        ContribColumn,
        SparseColumn,
        WeightedSparseColumn,
        create_feature_spec_for_parsing,
        parse_feature_columns_from_examples,
        sparse_column_with_hash_bucket,
        sparse_column_with_integerized_feature,
        sparse_column_with_keys,
        sparse_column_with_vocabulary_file,
        weighted_sparse_column,
    )

__getattr__, __all__ = lazy_exports(__name__)
