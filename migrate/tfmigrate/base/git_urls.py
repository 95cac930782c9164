"""Splits a git URL into what may be shown and what only git may see."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

_HOST = r"(?:[\w.-]*|\[[\w:.%]+\])(?::\d*)?"
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Address:
    public: str  # With no credentials, query or fragment.
    full: str = field(repr=False)

    @classmethod
    def of(cls, source: str) -> "Address":
        scheme, separator, rest = source.partition("://")
        if not separator:
            is_path = not re.match(r"[^/]{2,}:", source)
            return cls(source if is_path else re.split(r"[?#]", source)[0], source)
        scheme += separator
        places = _places(rest)
        if len(places) != 1:
            # Git reads it as it will. Shown is only what no reading takes for a secret.
            start = max((x[0] for x in places), default=0)
            end = min((x[1] for x in places), default=0)
            return cls(f"{scheme}.../{rest[start:end]}", source)
        ((start, end),) = places
        user, _, password = rest[: max(start - 1, 0)].partition(":")
        # Git would end the credentials at their first `@` or `/`, and send the rest to that host.
        credentials = ":".join(quote(x, safe="%") for x in (user, password)).removesuffix(":")
        full = f"{scheme}{credentials}{'@' * bool(start)}{rest[start:]}"
        login = f"{user}@" if scheme == "ssh://" and user and not password else ""
        return cls(f"{scheme}{login}{rest[start:end]}", full)

    def without_secrets(self, message: str) -> str:
        """What git said about this address. It may quote any part of it, encoded or not."""
        private = {*_WORD.findall(f"{self.full} {unquote(self.full)}")}
        private -= {*_WORD.findall(self.public)}
        return _WORD.sub(lambda word: "***" if word[0] in private else word[0], message)


def _places(rest: str) -> list[tuple[int, int]]:
    """Where the host and path may lie in what follows `://`. People do not encode passwords."""
    starts = [0, *(at.end() for at in re.finditer("@", rest) if not rest.startswith("/"))]
    for path in ("/{}*", ""):
        # After credentials, a further `@` shows that they have not ended.
        forms = ((x, path.format("[^?#@]" if x else "[^?#]")) for x in starts)
        found = (re.compile(rf"{_HOST}{form}(?=[?#]|$)").match(rest, x) for x, form in forms)
        if places := [match.span() for match in found if match]:
            return places
    return []
