"""Describes the libraries of the Python that runs it, which may be as old as 3.6.

dump_libraries.py OUTPUT          Lists their names.
dump_libraries.py OUTPUT WANTED   Looks up those that the JSON file WANTED lists.
"""

import importlib
import inspect
import json
import pkgutil
import platform
import sys
import warnings

PACKAGES = ("numpy", "scipy", "pandas", "sklearn", "networkx", "PIL", "yaml")
MODULES = """
    matplotlib.cm matplotlib.mlab matplotlib.pyplot
    aifc argparse array ast asynchat asyncio asyncore audioop base64 binascii cgi cgitb chunk codecs
    collections configparser crypt csv datetime formatter fractions functools gettext glob gzip
    html.parser imghdr imp importlib importlib.util inspect io itertools json lib2to3 locale logging
    math multiprocessing operator parser pathlib pickle pipes pkgutil platform plistlib random re
    shutil smtpd sndhdr string subprocess sunau symbol tarfile telnetlib tempfile threading time
    typing unittest urllib.parse urllib.request uu wave xdrlib xml.etree.cElementTree
    xml.etree.ElementTree zipfile
""".split()
# Besides scikit-learn's, the classes whose members are compared.
CLASSES = """
    numpy.ndarray pandas.DataFrame pandas.Series pandas.Index scipy.sparse.csr_matrix networkx.Graph
    networkx.DiGraph PIL.Image.Image PIL.ImageDraw.ImageDraw PIL.ImageFont.FreeTypeFont
    configparser.ConfigParser threading.Thread unittest.TestCase xml.etree.ElementTree.Element
""".split()
SKIPPED = {"conftest", "distutils", "f2py", "setup", "testing", "tests", "doc", "compat", "matlib"}
MISSING = object()


def member_of(owner, name):
    try:
        return getattr(owner, name)
    except Exception:  # A removed name may raise anything, to say what replaces it.
        return MISSING


def imported(name):
    try:
        return importlib.import_module(name)
    except Exception:
        return None


def modules_under(name):
    module = imported(name)
    if module is not None:
        yield name, module
        for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
            if not found.name.startswith(("_", "test", "setup")) and found.name not in SKIPPED:
                yield from modules_under(f"{name}.{found.name}")


def parameters(value):
    """Those that can be passed by position, those that can by keyword, and what else it takes."""
    if "cython" in type(value).__name__:  # Asking an old one ends the process.
        return None
    try:
        listed = list(inspect.signature(value).parameters.values())
    except Exception:
        return None
    listed = [each for each in listed if each.name != "self"]
    return {
        "positional": [x.name for x in listed if x.kind <= x.POSITIONAL_OR_KEYWORD],
        "keywords": [x.name for x in listed if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)],
        "rest": any(x.kind is x.VAR_POSITIONAL for x in listed),
        "more": any(x.kind is x.VAR_KEYWORD for x in listed),
    }


def is_offered(module, member, value):
    """Not what the module merely imported for its own use."""
    if member in getattr(module, "__all__", ()):
        return True
    if inspect.ismodule(value):
        return module.__name__ in ("pandas", "scipy") and value.__name__.startswith("numpy")
    home = getattr(value, "__module__", None) if callable(value) else None
    if home is None:
        return not hasattr(module, "__all__") and type(value).__module__ != "__future__"
    return home.lstrip("_").split(".")[0] == module.__name__.split(".")[0]


def dump():
    found, kept = {}, []  # An object's id is its own only while it lives.
    modules = [x for package in PACKAGES for x in modules_under(package)]
    modules += [(name, imported(name)) for name in MODULES if imported(name)]
    for name, module in modules:
        for member in sorted({*dir(module), *getattr(module, "__all__", ())}):
            value, full = member_of(module, member), f"{name}.{member}"
            if member.startswith("_") or value is MISSING or not is_offered(module, member, value):
                continue
            kept.append(value)
            has_identity = callable(value) or inspect.ismodule(value) or name in ("numpy", "scipy")
            found[full] = {"id": id(value) if has_identity else None, "takes": parameters(value)}
            is_estimator = full.startswith("sklearn") and full.count(".") == 2
            if inspect.isclass(value) and (full in CLASSES or is_estimator):
                for inner in dir(value):
                    if not inner.startswith("_") and not inner.endswith("_"):
                        takes = parameters(getattr(value, inner, None))
                        found[f"{full}.{inner}"] = {"member": True, "takes": takes}
    for name, module in modules:
        found.setdefault(name, {"id": id(module), "takes": None})["importable"] = True
    return found


def refuses(value, keyword):
    """A decorator may accept what the signature hides. Python refuses before it runs anything."""
    is_wrapped = hasattr(value.__init__ if inspect.isclass(value) else value, "__wrapped__")
    if not is_wrapped or not value.__module__.startswith(("pandas", "scipy")):
        return True
    try:
        value(**{keyword: None})
    except Exception as error:
        return "unexpected keyword" in str(error)
    return False


def look_up(name, wanted):
    parts = name.split(".")
    if wanted.get("importable") and imported(name) is None and not callable(attribute(parts)):
        return None
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        value = attribute(parts)
    if value is MISSING:
        return None
    takes = parameters(value) if callable(value) else None
    if takes and not takes["more"]:
        lacking = set(wanted.get("keywords", ())) - set(takes["keywords"])
        takes["keywords"] += sorted(each for each in lacking if not refuses(value, each))
    listed = getattr(attribute(parts[:-1]), "__all__", parts) if parts[1:] else parts
    return {"takes": takes, "deprecated": bool(raised), "listed": parts[-1] in listed}


def attribute(parts):
    value = imported(parts[0]) or MISSING
    for end in range(2, len(parts) + 1):
        if inspect.isclass(value) and parts[end - 1] in dir(value):
            value = getattr(value, parts[end - 1], None)
            continue
        module = imported(".".join(parts[:end])) if inspect.ismodule(value) else None
        inner = member_of(value, parts[end - 1])
        value = module if module and (inner is MISSING or end < len(parts)) else inner
    return value


def main(output, wanted=None):
    warnings.simplefilter("ignore")
    roots = {*PACKAGES, "joblib", "matplotlib", "six"}
    versions = {name: imported(name).__version__ for name in sorted(roots) if imported(name)}
    if wanted is None:
        names = dump()
    else:
        with open(wanted) as file:
            asked = json.load(file).items()
        absent = roots - set(versions)
        names = {name: look_up(name, x) for name, x in asked if name.split(".")[0] not in absent}
    with open(output, "w") as file:
        json.dump(
            {"versions": {"python": platform.python_version(), **versions}, "names": names}, file
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
