"""GPUs without a GPU. docs/gpus.md says what they model, and what they do not."""
