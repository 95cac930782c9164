"""Hyperparameters as attributes, which a command line or a JSON file can override."""

import json
import numbers
import re
from collections.abc import Iterator, Mapping
from typing import Any

# name=value, name[index]=value or name=[value, ...]
_ASSIGNMENT = re.compile(
    r"(?P<name>[a-zA-Z][\w.]*)(?:\[\s*(?P<index>\d+)\s*\])?\s*=\s*"
    r"(?:\[(?P<many>[^\]]*)\]|(?P<one>[^,\[]*))(?:$|,\s*)"
)


class HParams:
    """Each value keeps the type that it was first given, and stays a list or a single value."""

    def __init__(self, **values: Any) -> None:
        # The type, and whether it is a list. Programs use this under TF1's name.
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        for name, value in values.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"The hyperparameter name {name} is taken.")
        many = isinstance(value, list | tuple)
        if many and not value:
            raise ValueError(f"The hyperparameter {name} needs a value to take its type from.")
        self._hparam_types[name] = type(value[0] if many else value), many
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        kind, many = self._hparam_types[name]
        if many != isinstance(value, list):
            raise ValueError(f"The hyperparameter {name} takes {'a' if many else 'no'} list.")
        cast = [_compatible(name, kind, each) for each in (value if many else [value])]
        setattr(self, name, cast if many else cast[0])

    def del_hparam(self, name: str) -> None:
        if name in self._hparam_types:
            delattr(self, name)
            del self._hparam_types[name]

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> "HParams":
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    set_from_map = override_from_dict

    def parse(self, values: str) -> "HParams":
        """Override from text such as "rate=0.1,units=[64,32]"."""
        found: dict[str, Any] = {}
        for name, index, many, one in _assignments(values):
            if name not in self._hparam_types:
                raise ValueError(f"There is no hyperparameter {name}.")
            if name in found and index is None:
                raise ValueError(f"The hyperparameter {name} is assigned twice in {values!r}.")
            kind = self._hparam_types[name][0]
            if many is not None:
                found[name] = [_parsed(name, kind, x) for x in re.split("[ ,]", many) if x]
            elif index is not None:
                found.setdefault(name, list(getattr(self, name)))
                found[name][int(index)] = _parsed(name, kind, one)
            else:
                found[name] = _parsed(name, kind, one)
        return self.override_from_dict(found)

    def parse_json(self, values_json: str) -> "HParams":
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key) if key in self._hparam_types else default

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"


def _assignments(text: str) -> Iterator[tuple[Any, ...]]:
    start = 0
    while start < len(text):
        match = _ASSIGNMENT.match(text, start)
        if match is None:
            raise ValueError(f"Hyperparameters are written name=value, not {text[start:]!r}.")
        yield match.group("name", "index", "many", "one")
        start = match.end()


def _parsed(name: str, kind: type, text: str) -> Any:
    try:
        if kind is bool:
            words = {"true": True, "True": True, "false": False, "False": False}
            return words[text] if text in words else bool(int(text))
        return kind(text)
    except (ValueError, TypeError):
        raise ValueError(f"The hyperparameter {name} is a {kind.__name__}, not {text!r}.") from None


def _compatible(name: str, kind: type, value: Any) -> Any:
    """`value` as a `kind`, unless that would lose or invent something."""
    if kind is type(None):
        return value
    wanted = [(str | bytes), bool, numbers.Integral, numbers.Number]
    group = next((each for each in wanted if issubclass(kind, each)), object)
    if not isinstance(value, group) or isinstance(value, bool) != (kind is bool):
        raise ValueError(f"The hyperparameter {name} is a {kind.__name__}, not {value!r}.")
    return kind(value)
