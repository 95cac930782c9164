"""Equivalents in other libraries that compute the same, though they never were the same object."""


def _moved(old: str, new: str, names: str) -> dict[str, str]:
    """Each of `names` is "name", or "name=new_name"."""
    pairs = (name.partition("=") for name in names.split())
    return {f"{old}.{name}": f"{new}.{renamed or name}" for name, _, renamed in pairs}


_SELECTION = "sklearn.model_selection"
IMAGES = "keras_support.v1.pilutil"
_IMAGE_FUNCTIONS = "bytescale fromimage imread imresize imrotate imsave toimage"
MOVED = {
    **_moved(
        "numpy",
        "numpy",
        """
        Inf=inf Infinity=inf NAN=nan NaN=nan PINF=inf alltrue=all bool8=bool_ cfloat=complex128
        complex_=complex128 cumproduct=cumprod float_=float64 infty=inf int0=intp mat=asmatrix
        product=prod round_=round row_stack=vstack sometrue=any string_=bytes_ trapz=trapezoid
        unicode_=str_
        """,
    ),
    **_moved(
        "numpy",
        "numpy.exceptions",
        "AxisError ComplexWarning RankWarning TooHardError VisibleDeprecationWarning",
    ),
    **_moved("scipy.misc", "scipy.special", "comb factorial factorial2 factorialk logsumexp"),
    **_moved("scipy.misc", IMAGES, _IMAGE_FUNCTIONS),
    **_moved("scipy.misc.pilutil", IMAGES, _IMAGE_FUNCTIONS),
    **_moved("scipy.ndimage", IMAGES, "imread"),
    **_moved("scipy.integrate", "scipy.integrate", "cumtrapz=cumulative_trapezoid trapz=trapezoid"),
    **_moved(
        "scipy.signal",
        "scipy.signal.windows",
        """
        barthann bartlett blackman blackmanharris bohman boxcar chebwin cosine exponential flattop
        gaussian general_gaussian hamming hann hanning=hann kaiser nuttall parzen triang tukey
        """,
    ),
    **_moved("scipy.linalg", "numpy", "kron tri tril triu"),
    **_moved("scipy.linalg", "scipy.linalg", "pinv2=pinv"),
    **_moved("pandas.io.json", "pandas", "json_normalize"),
    **_moved("pandas.tools.plotting", "pandas.plotting", "scatter_matrix"),
    # The splitters of these modules took other arguments, and are not equivalents.
    **_moved(
        "sklearn.cross_validation", _SELECTION, "cross_val_predict cross_val_score train_test_split"
    ),
    **_moved("sklearn.grid_search", _SELECTION, "ParameterGrid ParameterSampler"),
    **_moved("sklearn.learning_curve", _SELECTION, "learning_curve validation_curve"),
    "numpy.math": "math",
    "sklearn.externals.joblib": "joblib",
    "sklearn.externals.six": "six",
    **_moved("networkx", "networkx", "from_numpy_matrix=from_numpy_array"),
    **_moved("networkx", "networkx", "from_scipy_sparse_matrix=from_scipy_sparse_array"),
    **_moved("networkx", "networkx", "OrderedDiGraph=DiGraph OrderedGraph=Graph"),
    **_moved("PIL.Image", "PIL.Image", "ANTIALIAS=LANCZOS CUBIC=BICUBIC LINEAR=BILINEAR"),
    **_moved("matplotlib.cm", "matplotlib.pyplot", "get_cmap"),
    **_moved("base64", "base64", "decodestring=decodebytes encodestring=encodebytes"),
    **_moved("configparser", "configparser", "SafeConfigParser=ConfigParser"),
    **_moved("imp", "importlib", "reload"),
    **_moved("locale", "locale", "format=format_string"),
    **_moved("pipes", "shlex", "quote"),
    **_moved("time", "time", "clock=process_time"),
    **_moved(
        "collections",
        "collections.abc",
        """
        Callable Collection Container Generator Hashable ItemsView Iterable Iterator KeysView
        Mapping MappingView MutableMapping MutableSequence MutableSet Reversible Sequence Set Sized
        ValuesView
        """,
    ),
    "xml.etree.cElementTree": "xml.etree.ElementTree",
}
