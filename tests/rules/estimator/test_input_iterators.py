"""Input functions that read several iterators, or read them in branches and loops."""

import pytest

from tests.rules.estimator.programs import MAIN, program, squeezed

NEXT = "make_one_shot_iterator().get_next()"
INPUTS = {
    "two": f"x = A.batch(2).{NEXT}\ny = B.{NEXT}\nreturn x, y",
    "read twice": "it = A.batch(2).make_one_shot_iterator()\nreturn it.get_next(), it.get_next()",
    "changed after a branch": f"if C:\n    x = A.batch(2).{NEXT}\nelse:\n    x = B.{NEXT}\n"
    "x = x + 1\nreturn x, x",
    "made in branches": "if C:\n    it = A.batch(2).make_one_shot_iterator()\nelse:\n"
    "    it = tf.data.make_one_shot_iterator(B)\nreturn it.get_next()",
    "loop": f"x = {{}}\nfor name in C:\n    x[name] = A[name].batch(2).{NEXT}\nreturn x, x['y']",
    "comprehension": f"x, y = [each.batch(2).{NEXT} for each in C]\nreturn x, y",
    "initialized": "it = A.batch(2).make_initializable_iterator()\n"
    "tf.add_to_collection(tf.GraphKeys.TABLE_INITIALIZERS, it.initializer)\n"
    f"return it.get_next(), B.{NEXT}",
}


def function(body, name="input_fn"):
    return f"def {name}():\n" + "".join(f"    {line}\n" for line in body.splitlines())


@pytest.mark.parametrize("kind", INPUTS)
def test_the_function_keeps_its_shape_and_its_batch_size(kind):
    result = program(inputs=function(INPUTS[kind]))
    assert not result.errors and "_iterator(" not in result.text and ".batch(2)" in result.text
    assert "StepIterator(" in result.text and "TABLE_INIT" not in result.text
    assert "fit(replica_batches(dataset_from(input_fn), strategy))" in squeezed(result.text)


def test_a_helper_that_gives_a_batch_or_an_iterator_stays_one():
    helpers = function(f"return A.{NEXT}", "batch")
    helpers += function("return B.make_one_shot_iterator()", "iterator")
    result = program(inputs=helpers + function("return batch(), iterator().get_next()"))
    assert not result.errors and "return batch(), iterator().get_next()" in result.text
    assert "return StepIterator(A).get_next()" in result.text


def test_an_iterator_that_a_hook_initializes_leaves_all_its_readers_as_they_were():
    helper = "it = A.make_initializable_iterator()\nHOOK.op = it.initializer\nreturn it.get_next()"
    result = program(inputs=function(helper, "batch") + function("x = batch()\nreturn x, x"))
    assert any("as by a hook" in each.message for each in result.errors)
    assert "x = batch()" in result.text and "prepare_batch" not in result.text


@pytest.mark.parametrize("body", [f"return A.{NEXT}", INPUTS["two"]])
def test_a_caller_that_is_no_input_function_is_never_mapped(body):
    look = function("x, y = input_fn()\nshow(x + 1)", "look")
    result = program(inputs=function(body) + look, main=f"{MAIN}look()")
    assert "prepare_batch" not in result.text and "    show(x + 1)\n" in result.text
