"""The networks of slim.nets, under TF1's variable names, so that published checkpoints restore."""
