"""Indexes, and answers that depend on each other, perhaps in a circle."""

import functools
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

Asked = TypeVar("Asked")
Subject = TypeVar("Subject", bound=Hashable)
Answer = TypeVar("Answer")
Question = Callable[[Asked, Subject], Answer]
_UNASKED: Any = object()


def reachable(
    starts: Iterable[Subject],
    following: Callable[[Subject], Iterable[Subject]],
    most: int = sys.maxsize,
) -> list[Subject]:
    """`starts` and all that follows from them, the nearest first. It stops at about `most`."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for each in found:
        for other in following(each) if len(found) < most else ():
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def grouped(
    items: Iterable[Answer], key: Callable[[Answer], Subject]
) -> dict[Subject, list[Answer]]:
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return dict(found)


def cached(
    question: Question[Asked, Subject, Answer], meanwhile: Any = _UNASKED
) -> Question[Asked, Subject, Answer]:
    """The answers live in the first argument, and go with it. Do not change one."""
    key = f"{question.__module__}.{question.__qualname__}"

    @functools.wraps(question)
    def ask(asked: Asked, subject: Subject) -> Answer:
        try:
            answers: dict[Subject, Answer] = asked.__dict__[key]
        except KeyError:
            answers = asked.__dict__[key] = {}
        answer = answers.get(subject, _UNASKED)
        if answer is _UNASKED:
            answers[subject] = meanwhile
            answer = answers[subject] = question(asked, subject)
        return answer

    return ask


def recursive(
    meanwhile: object,
) -> Callable[[Question[Asked, Subject, Answer]], Question[Asked, Subject, Answer]]:
    """As `cached`. A question that leads back to itself is answered `meanwhile` there."""
    return functools.partial(cached, meanwhile=meanwhile)
