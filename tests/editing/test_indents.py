"""Code that moves keeps its blocks, in whatever mix of tabs and spaces Python accepted."""

import ast

import pytest

from tests.harness.converting import converted

PROGRAM = """\
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 2])
loss = tf.reduce_mean(tf.layers.dense(x, 1))
with tf.Session() as sess:
{0}sess.run(tf.global_variables_initializer())
{0}for batch in [[[1, 2]]]:
{1}value = sess.run(loss, {{x: batch}})
{1}if value:
{2}print('''a
\t b''')
{3}print(value)
{0}print("done")
"""


def tree_with(*indents):
    return ast.dump(ast.parse(converted_with(*indents)))


def converted_with(*indents):
    result = converted(PROGRAM.format(*indents))
    assert not result.errors
    return result.text


@pytest.mark.parametrize(
    "indents",
    [
        (" " * 4, " " * 8, " " * 12, " " * 7 + "\t"),
        (" " * 4, " " * 7 + "\t", " " * 12, " " * 8),
        (" " * 4, " " * 8, " " * 8 + "\t", " " * 8),
        ("\t", " " * 12, " " * 16, " " * 12),
        ("\t", "\t\t", " " * 20, "\t\t"),
        (" ", "\t\t", "\t\t\t", "\t\t"),
    ],
)
def test_a_dissolved_block_keeps_its_structure(indents):
    assert tree_with(*indents) == tree_with(" " * 4, " " * 8, " " * 12, " " * 8)


def test_tabs_that_fit_anywhere_stay_tabs():
    assert "\n\tprint(value)\n" in converted_with("\t", "\t\t", "\t\t  ", "\t\t")
