"""Each case runs on SciPy 1.2, NumPy 1.18 and Pillow 6.2.
`python images.py > images.json` records their results there."""
import io
import json

import numpy as np
import scipy.misc
from scipy import misc, ndimage
from scipy.misc import imresize, toimage


def noise(*shape):
    return np.random.RandomState(0).randn(*shape)


def saved(array):
    file = io.BytesIO()
    scipy.misc.imsave(file, array, "png")
    return io.BytesIO(file.getvalue())


def scaling():
    data = noise(2, 5)
    return [
        misc.bytescale(data), misc.bytescale(data.astype("float32"), -1, 1, 200, 10),
        misc.bytescale(np.ones((2, 2))), misc.bytescale((data * 9).astype(int)),
        misc.bytescale(np.uint8([[3, 9]])),
    ]


def files():
    colours = noise(3, 4, 3)
    return [
        scipy.misc.imread(saved(colours)), scipy.misc.imread(saved(colours), flatten=True),
        misc.imread(saved(noise(2, 2, 4)), mode="RGB"), ndimage.imread(saved(noise(2, 3))),
        misc.imread(saved(noise(2, 3)), mode="YCbCr"),
    ]


def sizes():
    data = noise(6, 5, 3)
    return [
        *[imresize(data, (3, 4), x) for x in ("nearest", "lanczos", "bilinear", "bicubic")],
        imresize(data, 50), imresize(data, 0.7), imresize(noise(3, 6, 5), [2, 2, 3]),
        imresize(noise(4, 4), (2, 3), mode="F"), imresize(np.uint8([[1, 2], [3, 9]]), (3, 3)),
        misc.imrotate(noise(5, 5), 30),
    ]


def modes():
    data, palette = noise(2, 3), np.arange(768).reshape(256, 3) % 251
    images = [
        toimage(data, cmin=0.0, cmax=1.0), toimage(data, mode="P"), toimage(data, pal=palette),
        toimage(data, mode="I"), toimage(noise(2, 4, 5)), toimage(noise(3, 2, 3), channel_axis=2),
    ]
    return [misc.fromimage(image) for image in images]


def results():
    return {
        case.__name__: [[str(x.dtype), x.astype(float).round(4).tolist()] for x in case()]
        for case in (scaling, files, sizes, modes)
    }


if __name__ == "__main__":
    print(json.dumps(results()))
