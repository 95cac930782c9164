"""Keeps the answers to questions that several checks ask about the same code."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Asked = TypeVar("Asked")
Subject = TypeVar("Subject", bound=Hashable)
Answer = TypeVar("Answer")


def cached(question: Callable[[Asked, Subject], Answer]) -> Callable[[Asked, Subject], Answer]:
    """The answers live in the first argument's `answers`, and go with it. Do not change one."""

    @functools.wraps(question)
    def ask(program: Any, subject: Subject) -> Answer:
        answers: dict[Subject, Answer] = program.answers[question]
        if subject not in answers:
            answers[subject] = question(program, subject)
        return answers[subject]

    return ask
