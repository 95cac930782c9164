"""Feature columns with TF1's order, hashing, missing values and variable names."""

from typing import TYPE_CHECKING

from ..._lazy import lazy_exports

if TYPE_CHECKING:
    from .base import Column
    from .categorical import (
        CategoricalColumn,
        CrossedColumn,
        HashedCategoricalColumn,
        IdentityCategoricalColumn,
        SequenceCategoricalColumn,
        VocabularyFileCategoricalColumn,
        VocabularyListCategoricalColumn,
        WeightedCategoricalColumn,
        categorical_column_with_hash_bucket,
        categorical_column_with_identity,
        categorical_column_with_vocabulary_file,
        categorical_column_with_vocabulary_list,
        crossed_column,
        sequence_categorical_column_with_hash_bucket,
        sequence_categorical_column_with_identity,
        sequence_categorical_column_with_vocabulary_file,
        sequence_categorical_column_with_vocabulary_list,
        weighted_categorical_column,
    )
    from .dense import (
        BucketizedColumn,
        DenseColumn,
        EmbeddingColumn,
        IndicatorColumn,
        NumericColumn,
        SequenceNumericColumn,
        SharedEmbeddingColumn,
        bucketized_column,
        embedding_column,
        indicator_column,
        numeric_column,
        sequence_numeric_column,
        shared_embedding_columns,
        shared_embeddings,
    )
    from .layers import (
        DenseFeatures,
        LinearFeatures,
        SequenceFeatures,
        input_layer,
        linear_model,
        sequence_input_layer,
    )
    from .parsing import (
        classifier_parse_example_spec,
        make_parse_example_spec,
        regressor_parse_example_spec,
    )

__getattr__, __all__ = lazy_exports(__name__)
