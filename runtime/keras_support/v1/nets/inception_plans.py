"""The layers of Inception 1, 2 and 3, as data. Irregular names are those of the checkpoints."""

from typing import NamedTuple


class Layer(NamedTuple):
    """A convolution if it has a width, and else the pooling that its name begins with."""

    name: str
    window: tuple[int, int]
    width: int = 0
    stride: int = 1
    padding: str = "SAME"
    stddev: float = 0.0  # Of its first weights, where they are not left to the scope.


class Fork(NamedTuple):
    """Layers that take the same input, and whose outputs are joined."""

    layers: tuple[Layer, ...]


class Mixed(NamedTuple):
    name: str
    branches: list[list[Layer | Fork]]


def _layer(
    name: str, width: int = 0, stride: int = 1, padding: str = "SAME", stddev: float = 0.0
) -> Layer:
    """The end of the name gives the window."""
    rows, columns = name.rpartition("_")[2].split("x")
    full = name if name[0].isupper() else f"Conv2d_{name}"
    return Layer(full, (int(rows), int(columns)), width, stride, padding, stddev)


def _chain(*layers: tuple[str, int], stddev: float = 0.0) -> list[Layer | Fork]:
    """Convolutions that are lettered in order. `stddev` is for the first."""
    return [
        _layer(f"0{letter}_{window}", width, stddev=stddev if letter == "a" else 0.0)
        for letter, (window, width) in zip("abcde", layers, strict=False)
    ]


def _pooled(kind: str, width: int, stddev: float = 0.0) -> list[Layer | Fork]:
    return [_layer(f"{kind}Pool_0a_3x3"), _layer("0b_1x1", width, stddev=stddev)]


def _mixed_v1(name: str, *widths: int) -> Mixed:
    alone, into_wide, wide, into_narrow, narrow, pooled = widths
    last = "0a_3x3" if name == "5b" else "0b_3x3"
    branches: list[list[Layer | Fork]] = [
        _chain(("1x1", alone)),
        _chain(("1x1", into_wide), ("3x3", wide)),
        [_layer("0a_1x1", into_narrow), _layer(last, narrow)],
        _pooled("Max", pooled),
    ]
    return Mixed(f"Mixed_{name}", branches)


_STEM_END = [_layer("2c_3x3", 192), _layer("MaxPool_3a_3x3", stride=2)]
V1: list[Layer | Mixed] = [
    _layer("1a_7x7", 64, 2),
    _layer("MaxPool_2a_3x3", stride=2),
    _layer("2b_1x1", 64),
    *_STEM_END,
    _mixed_v1("3b", 64, 96, 128, 16, 32, 32),
    _mixed_v1("3c", 128, 128, 192, 32, 96, 64),
    _layer("MaxPool_4a_3x3", stride=2),
    _mixed_v1("4b", 192, 96, 208, 16, 48, 64),
    _mixed_v1("4c", 160, 112, 224, 24, 64, 64),
    _mixed_v1("4d", 128, 128, 256, 24, 64, 64),
    _mixed_v1("4e", 112, 144, 288, 32, 64, 64),
    _mixed_v1("4f", 256, 160, 320, 32, 128, 128),
    _layer("MaxPool_5a_2x2", stride=2),
    _mixed_v1("5b", 256, 160, 320, 32, 128, 128),
    _mixed_v1("5c", 384, 192, 384, 48, 128, 128),
]


def _mixed_v2(name: str, *widths: int, pooling: str = "Avg") -> Mixed:
    alone, into_single, single, into_double, double, pooled = widths
    branches: list[list[Layer | Fork]] = [
        _chain(("1x1", alone)),
        _chain(("1x1", into_single), ("3x3", single), stddev=0.09),
        _chain(("1x1", into_double), ("3x3", double), ("3x3", double), stddev=0.09),
        _pooled(pooling, pooled, 0.1),
    ]
    return Mixed(f"Mixed_{name}", branches)


def _halving_v2(name: str, single: int, into_double: int, double: int) -> Mixed:
    branches: list[list[Layer | Fork]] = [
        [*_chain(("1x1", 128), stddev=0.09), _layer("1a_3x3", single, 2)],
        [*_chain(("1x1", into_double), ("3x3", double), stddev=0.09), _layer("1a_3x3", double, 2)],
        [_layer("MaxPool_1a_3x3", stride=2)],
    ]
    return Mixed(f"Mixed_{name}", branches)


SEPARABLE = _layer("1a_7x7", 64, 2, stddev=1.0)
V2: list[Layer | Mixed] = [
    SEPARABLE,
    _layer("MaxPool_2a_3x3", stride=2),
    _layer("2b_1x1", 64, stddev=0.1),
    *_STEM_END,
    _mixed_v2("3b", 64, 64, 64, 64, 96, 32),
    _mixed_v2("3c", 64, 64, 96, 64, 96, 64),
    _halving_v2("4a", 160, 64, 96),
    _mixed_v2("4b", 224, 64, 96, 96, 128, 128),
    _mixed_v2("4c", 192, 96, 128, 96, 128, 128),
    _mixed_v2("4d", 160, 128, 160, 128, 160, 96),
    _mixed_v2("4e", 96, 128, 192, 160, 192, 96),
    _halving_v2("5a", 192, 192, 256),
    _mixed_v2("5b", 352, 192, 320, 160, 224, 128),
    _mixed_v2("5c", 352, 192, 320, 192, 224, 128, pooling="Max"),
]


def _fine_v3(name: str, pooled: int, first: str = "0a_1x1", second: str = "0b_5x5") -> Mixed:
    branches: list[list[Layer | Fork]] = [
        _chain(("1x1", 64)),
        [_layer(first, 48), _layer(second, 64)],
        _chain(("1x1", 64), ("3x3", 96), ("3x3", 96)),
        _pooled("Avg", pooled),
    ]
    return Mixed(f"Mixed_{name}", branches)


def _factored_v3(name: str, inner: int) -> Mixed:
    branches: list[list[Layer | Fork]] = [
        _chain(("1x1", 192)),
        _chain(("1x1", inner), ("1x7", inner), ("7x1", 192)),
        _chain(*((window, inner) for window in ("1x1", "7x1", "1x7", "7x1")), ("1x7", 192)),
        _pooled("Avg", 192),
    ]
    return Mixed(f"Mixed_{name}", branches)


def _coarse_v3(name: str, column: str) -> Mixed:
    def fork(*names: str) -> Fork:
        return Fork(tuple(_layer(each, 384) for each in names))

    branches: list[list[Layer | Fork]] = [
        _chain(("1x1", 320)),
        [*_chain(("1x1", 384)), fork("0b_1x3", column)],
        [*_chain(("1x1", 448), ("3x3", 384)), fork("0c_1x3", "0d_3x1")],
        _pooled("Avg", 192),
    ]
    return Mixed(f"Mixed_{name}", branches)


def _halving_v3(name: str, last: str, *branches: tuple[list[Layer | Fork], int]) -> Mixed:
    """Each branch ends in a window of 3 with a stride, whatever its name says."""
    ended = [[*x, Layer(f"Conv2d_{last}", (3, 3), width, 2, "VALID")] for x, width in branches]
    return Mixed(f"Mixed_{name}", [*ended, [_layer("MaxPool_1a_3x3", 0, 2, "VALID")]])


V3: list[Layer | Mixed] = [
    _layer("1a_3x3", 32, 2, "VALID"),
    _layer("2a_3x3", 32, 1, "VALID"),
    _layer("2b_3x3", 64),
    _layer("MaxPool_3a_3x3", 0, 2, "VALID"),
    _layer("3b_1x1", 80, 1, "VALID"),
    _layer("4a_3x3", 192, 1, "VALID"),
    _layer("MaxPool_5a_3x3", 0, 2, "VALID"),
    _fine_v3("5b", 32),
    _fine_v3("5c", 64, "0b_1x1", "Conv_1_0c_5x5"),
    _fine_v3("5d", 64),
    _halving_v3("6a", "1a_1x1", ([], 384), (_chain(("1x1", 64), ("3x3", 96)), 96)),
    _factored_v3("6b", 128),
    _factored_v3("6c", 160),
    _factored_v3("6d", 160),
    _factored_v3("6e", 192),
    _halving_v3(
        "7a",
        "1a_3x3",
        (_chain(("1x1", 192)), 320),
        (_chain(("1x1", 192), ("1x7", 192), ("7x1", 192)), 192),
    ),
    _coarse_v3("7b", "0b_3x1"),
    _coarse_v3("7c", "0c_3x1"),
]
