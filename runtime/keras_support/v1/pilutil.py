"""The image functions that `scipy.misc` had. Like those, they need Pillow.

All stretch an array that is not `uint8` to the range from 0 to 255, which Pillow's own do not.
"""

from typing import Any

import numpy as np
from PIL import Image

_FILTERS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> Any:
    """`data` as bytes, with `cmin` at `low` and `cmax` at `high`. Bytes stay as they are."""
    if data.dtype == np.uint8:
        return data
    cmin, cmax = _limits(data, cmin, cmax)
    if not 0 <= low <= high <= 255 or cmax < cmin:
        raise ValueError("bytescale needs 0 <= low <= high <= 255, and cmin <= cmax.")
    scaled = (data - cmin) * ((high - low) / float(cmax - cmin or 1)) + low
    return (scaled.clip(low, high) + 0.5).astype(np.uint8)


def _limits(data: Any, cmin: Any, cmax: Any) -> tuple[Any, Any]:
    return data.min() if cmin is None else cmin, data.max() if cmax is None else cmax


def fromimage(im: Image.Image, flatten: bool = False, mode: str | None = None) -> Any:
    """The pixels of an image: colours in place of a palette's indices, or with `flatten` greys."""
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    im = im.convert(mode) if mode and mode != im.mode else im
    if flatten or im.mode == "1":
        im = im.convert("F" if flatten else "L")
    return np.array(im)


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Image.Image:
    """An image of a matrix, or of an array whose first axis of length 3, or else 4, is colour."""
    data = np.asarray(arr)
    size = data.shape[::-1]
    if data.ndim == 3 and {3, 4} & set(data.shape):
        if channel_axis is None:
            channel_axis = data.shape.index(3 if 3 in data.shape else 4)
        data = np.moveaxis(data, channel_axis, -1)
        mode, size = mode or "RGBA"[: data.shape[2]], data.shape[1::-1]
        if {"RGB": 3, "YCbCr": 3, "RGBA": 4, "CMYK": 4}.get(mode) != data.shape[2]:
            raise ValueError(f"An image of mode {mode} cannot have {data.shape[2]} channels.")
    elif data.ndim != 2 or mode not in (None, "L", "P", "F", "I"):
        raise ValueError(f"An array of shape {data.shape} is no image of mode {mode}.")
    elif mode == "F":
        return Image.fromarray(data.astype(np.float32))
    elif mode == "I":
        cmin, cmax = _limits(data, cmin, cmax)
        scaled = (data * 1.0 - cmin) * (high - low) / (cmax - cmin) + low
        return Image.frombytes(mode, size, scaled.astype(np.uint32).tobytes())
    pixels = bytescale(data, cmin, cmax, high, low).tobytes()
    image = Image.frombytes("L" if mode in (None, "P") else str(mode), size, pixels)
    if data.ndim == 2 and (pal is not None or mode == "P"):
        palette = np.arange(256).repeat(3) if pal is None else pal
        image.putpalette(np.asarray(palette, np.uint8).tobytes())
    return image


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> Any:
    """The pixels of an image file, as `fromimage` gives them."""
    with Image.open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    """Write an array, whose colours are on its last axis, to an image file."""
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> Any:
    """`size` is a height and a width, a percentage if an integer, or a factor if a float."""
    image = toimage(arr, mode=mode)
    if np.ndim(size) == 0:
        factor = size / 100 if isinstance(size, int | np.integer) else size
        size = image.height * factor, image.width * factor
    return fromimage(image.resize((int(size[1]), int(size[0])), _FILTERS[interp]))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> Any:
    """The image turned counter-clockwise by `angle` degrees, at the same size."""
    return fromimage(toimage(arr).rotate(angle, Image.Resampling(_FILTERS[interp])))
