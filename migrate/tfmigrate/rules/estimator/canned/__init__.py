"""Canned Estimators and heads become the models and heads of keras_support.v1.canned."""
