"""Methods and attributes that the classes of other libraries lost."""

import ast

from tfmigrate.analysis.catalog import libraries
from tfmigrate.analysis.fallbacks import has_fallback
from tfmigrate.analysis.library_objects import ARRAY, FRAME, SERIES, SPARSE, classes_of
from tfmigrate.analysis.modules import followed, is_called, parent
from tfmigrate.analysis.node_forms import all_arguments, keyword_value, method_name, receiver
from tfmigrate.analysis.origins import origins
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Site, Unsupported
from tfmigrate.engine.registry import node_rule
from tfmigrate.rules.prepare.libraries.common import REMOVED, libraries_in_use, own_members

RENAMED = dict(
    pair.split("=")
    for pair in """
    tostring=tobytes applymap=map iteritems=items is_monotonic=is_monotonic_increasing
    backfill=bfill pad=ffill node=nodes isAlive=is_alive getiterator=iter readfp=read_file
    assertEquals=assertEqual assertNotEquals=assertNotEqual assertAlmostEquals=assertAlmostEqual
    assertRaisesRegexp=assertRaisesRegex assertRegexpMatches=assertRegex failIf=assertFalse
    assertNotRegexpMatches=assertNotRegex failUnless=assertTrue failUnlessEqual=assertEqual
    """.split()
)
# What a call with no arguments becomes. The old array could be written to.
_WHOLE_CALLS = {
    "as_matrix": "{}.to_numpy(copy=True)",
    "get_values": "{}.to_numpy(copy=True)",
    "get_feature_names": "{}.get_feature_names_out().tolist()",
    "getchildren": "{}[:]",
}
# An object of unknown class that has one of these members is taken for one of this class.
_TELLING = {
    member: owner
    for owner, members in {
        ARRAY: "tostring itemset",
        FRAME: "applymap as_matrix clip_lower clip_upper convert_objects drop drop_duplicates "
        "dropna fillna get_dtype_counts groupby iteritems ix reindex_axis reset_index set_index "
        "sort_values sortlevel to_csv to_msgpack",
        "sklearn.feature_extraction.DictVectorizer": "get_feature_names",
        "PIL.ImageDraw.ImageDraw": "textsize",
        "threading.Thread": "isAlive",
        "xml.etree.ElementTree.Element": "getchildren getiterator",
        "unittest.TestCase": " ".join(x for x in RENAMED if x.startswith(("assert", "fail"))),
    }.items()
    for member in members.split()
}
_NO_COLUMNS = ("ix", "is_monotonic", "ftypes")  # Any other attribute of a frame may be a column.
_REMEDIES = {
    "ix": "Use `loc` for labels and `iloc` for positions.",
    "append": "Use `pandas.concat`, and make a frame of a single row first.",
    "set_value": "Assign to `at[row, column]`, in a statement of its own.",
}


def owners_of(project: Project, member: ast.Attribute) -> set[str]:
    """The library classes that the object of `member` may have. Empty if that is not known."""
    if project.name_of(member):
        return set()
    if known := classes_of(project, member.value):
        return set(known)
    appends_rows = member.attr == "append" and keyword_value(parent(member), "ignore_index")
    if appends_rows and is_called(member):
        return {FRAME, SERIES}
    owner = _TELLING.get(member.attr, "")
    needs = {"pandas", "sklearn", "PIL", "xml"} & {owner.partition(".")[0]}
    is_likely = needs <= libraries_in_use(project) and member.attr not in own_members(project)
    return {owner} if owner and is_likely else set()


def _is_lost(owner: str, member: str) -> bool:
    if member == "get_feature_names":
        return owner.startswith("sklearn.")
    return libraries.removed_part(f"{owner}.{member}") == f"{owner}.{member}"


def _losers(project: Project, member: ast.Attribute) -> set[str]:
    """The classes of the object, if all of them have lost `member`."""
    if not isinstance(member.ctx, ast.Load) or has_fallback(member):
        return set()
    owners = owners_of(project, member)
    return owners if all(_is_lost(owner, member.attr) for owner in owners) else set()


def _no_equivalent(owners: set[str], member: str) -> Unsupported:
    return Unsupported(
        f"{min(owners)} no longer has `{member}`", _REMEDIES.get(member, ""), REMOVED
    )


def _object(site: Site, member: ast.Attribute) -> str:
    module = site.editor.module
    start, end = module.span(member)
    return site.editor.text_between(start, module.text.rindex(".", start, end))


@node_rule(ast.Attribute, members=["A"])
def dense_array(site: Site) -> str | None:
    """Old SciPy computed it on demand, so the catalog does not have it."""
    if "scipy" not in libraries_in_use(site.project) or not isinstance(site.node.ctx, ast.Load):
        return None
    is_sparse = owners_of(site.project, site.node) == {SPARSE}
    return f"{_object(site, site.node)}.toarray()" if is_sparse else None


@node_rule(ast.Attribute, members=libraries.lost_members())
def lost_attribute(site: Site) -> str | None:
    member = site.node.attr
    if is_called(site.node):
        return None
    owners = _losers(site.project, site.node)
    if not owners or (owners & {FRAME, SERIES} and member not in _NO_COLUMNS):
        return None
    if member not in RENAMED:
        raise _no_equivalent(owners, member)
    return f"{_object(site, site.node)}.{RENAMED[member]}"


@node_rule(ast.Call, members=libraries.lost_members())
def lost_method(site: Site) -> str | None:
    call, method = site.node, site.node.func
    if not (owners := _losers(site.project, method)):
        return None
    member, owner = method.attr, _object(site, method)
    if member in RENAMED:
        site.editor.replace(method, f"{owner}.{RENAMED[member]}")
    elif owners == {SERIES} and member in ("reshape", "ravel", "nonzero"):
        site.editor.replace(method, f"{owner}.to_numpy().{member}")
    elif member in _WHOLE_CALLS and not all_arguments(call):
        return _WHOLE_CALLS[member].format(owner)
    elif new := _as_another_call(site, member, owner, owners):
        return new
    else:
        raise _no_equivalent(owners, member)
    return None


def _as_another_call(site: Site, member: str, owner: str, owners: set[str]) -> str | None:
    call, keywords = site.node, {each.arg for each in site.node.keywords}
    if ast.Starred in map(type, call.args):
        return None
    given = list(map(site.argument, call.args))
    named = "".join(f", {site.text(each)}" for each in call.keywords)
    if member == "ptp":
        return f"{site.spell('numpy.ptp')}({', '.join([owner, *given])}{named})"
    if member == "newbyteorder" and isinstance(call.func.value, ast.Name):
        return f"{owner}.view({owner}.dtype.newbyteorder({', '.join(given)}))"
    if member in ("get_value", "set_value") and owners <= {FRAME, SERIES} and not keywords:
        return _at(site, member, owner, given)
    if len(given) != 1:
        return None
    if member in ("clip_lower", "clip_upper") and not keywords:
        return f"{owner}.clip({member.removeprefix('clip_')}={given[0]})"
    if member != "append" or not keywords <= {"ignore_index", "sort", "verify_integrity"}:
        return None
    if isinstance(call.args[0], ast.Dict) and keyword_value(call, "ignore_index"):
        given = [f"{site.spell(FRAME)}([{given[0]}])"]
    elif classes_of(site.project, call.args[0]) != owners or len(owners) > 1:
        return f"{site.support('v1.appended')}({owner}, {given[0]}{named})"
    return f"{site.spell('pandas.concat')}([{owner}, {given[0]}]{named})"


def _at(site: Site, member: str, owner: str, given: list[str]) -> str | None:
    if member == "get_value":
        return f"{owner}.at[{', '.join(given)}]" if len(given) in (1, 2) else None
    statement = parent(site.node)
    if not isinstance(statement, ast.Expr) or len(given) not in (2, 3):
        return None
    code = site.editor.at_margin(f"{owner}.at[{', '.join(given[:-1])}] = {given[-1]}", statement)
    site.editor.defer(statement, lambda: site.editor.replace_statement(statement, code))
    return site.text()


@node_rule(ast.Attribute, members=["value"])
def stored_array(site: Site) -> str | None:
    """The contents of a dataset in an HDF5 file."""
    if "h5py" not in libraries_in_use(site.project) or not isinstance(site.node.ctx, ast.Load):
        return None
    dataset = followed(site.node.value)
    found = origins(site.project, (method_name(dataset) == "get" and receiver(dataset)) or dataset)
    is_stored = found and all(site.project.called(each.node) == "h5py.File" for each in found)
    return f"{_object(site, site.node)}[()]" if is_stored else None
