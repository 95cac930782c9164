"""Methods and attributes that the classes of other libraries lost."""

import ast

from tfmigrate.analysis.catalog import libraries
from tfmigrate.analysis.fallbacks import has_fallback
from tfmigrate.analysis.library_objects import ARRAY, FRAME, SERIES, SPARSE, classes_of
from tfmigrate.analysis.modules import followed, parent
from tfmigrate.analysis.node_forms import all_arguments, keyword_value, method_name, receiver
from tfmigrate.analysis.origins import origins
from tfmigrate.analysis.project import Project
from tfmigrate.editing import text as texts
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
}


def owners_of(project: Project, member: ast.Attribute) -> set[str]:
    """The library classes that the object of `member` may have. Empty if that is not known."""
    if project.name_of(member):
        return set()
    if known := classes_of(project, member.value):
        return set(known)
    owner = _TELLING.get(member.attr, "")
    needs = {"pandas", "sklearn", "PIL", "xml"} & {owner.partition(".")[0]}
    is_likely = needs <= libraries_in_use(project) and member.attr not in own_members(project)
    return {owner} if owner and is_likely else set()


def _is_lost(owner: str, member: str) -> bool:
    if member == "get_feature_names":
        return owner.startswith("sklearn.")
    return libraries.removed_part(f"{owner}.{member}") == f"{owner}.{member}"


@node_rule(ast.Attribute, members=["A", *libraries.lost_members()])
def lost_member(site: Site) -> str | None:
    node: ast.Attribute = site.node
    member = node.attr
    call = parent(node) if getattr(parent(node), "func", None) is node else None
    if not isinstance(node.ctx, ast.Load) or has_fallback(node):
        return None
    if member == "A":  # Old SciPy computed this one on demand.
        is_sparse = "scipy" in libraries_in_use(site.project) and owners_of(site.project, node) == {
            SPARSE
        }
        return f"{_object(site)}.toarray()" if is_sparse else None
    owners = owners_of(site.project, node)
    if not owners or not all(_is_lost(owner, member) for owner in owners):
        return None
    if owners & {FRAME, SERIES} and call is None and member not in _NO_COLUMNS:
        return None
    if member in RENAMED:
        return f"{_object(site)}.{RENAMED[member]}"
    if owners == {SERIES} and member in ("reshape", "ravel", "nonzero"):
        return f"{_object(site)}.to_numpy().{member}"
    if call is None or not _convert_call(site, call, owners):
        cause = f"{min(owners)} no longer has `{member}`"
        raise Unsupported(cause, _REMEDIES.get(member, ""), REMOVED)
    return None


def _object(site: Site) -> str:
    module = site.editor.module
    start, end = module.span(site.node)
    return site.editor.text_between(start, module.text.rindex(".", start, end))


def _convert_call(site: Site, call: ast.Call, owners: set[str]) -> bool:
    member, keywords = site.node.attr, {each.arg for each in call.keywords}

    def become(template: str) -> bool:
        """The template takes the object and then each argument, with the edits in them."""

        def edit() -> None:
            arguments = (texts.parenthesized(site.text(x), texts.ARGUMENT) for x in call.args)
            named = "".join(f", {site.text(each)}" for each in call.keywords)
            site.editor.replace(call, template.format(_object(site), *arguments, named=named))

        site.editor.defer(call, edit)
        return True

    if member in _WHOLE_CALLS and not all_arguments(call):
        return become(_WHOLE_CALLS[member])
    if member == "ptp" and not any(isinstance(each, ast.Starred) for each in call.args):
        return become(f"{site.spell('numpy.ptp')}({{}}{', {}' * len(call.args)}{{named}})")
    if len(call.args) != 1:
        return False
    if member in ("clip_lower", "clip_upper") and not keywords:
        return become(f"{{}}.clip({member.removeprefix('clip_')}={{}})")
    same_class = classes_of(site.project, call.args[0]) == owners and len(owners) == 1
    if member == "append" and keywords <= {"ignore_index", "sort", "verify_integrity"}:
        concat = site.spell("pandas.concat")
        if same_class:
            return become(f"{concat}([{{}}, {{}}]{{named}})")
        if isinstance(call.args[0], ast.Dict) and keyword_value(call, "ignore_index"):
            return become(f"{concat}([{{}}, {site.spell(FRAME)}([{{}}])]{{named}})")
    return False


@node_rule(ast.Attribute, members=["value"])
def stored_array(site: Site) -> str | None:
    """The contents of a dataset in an HDF5 file."""
    if "h5py" not in libraries_in_use(site.project) or not isinstance(site.node.ctx, ast.Load):
        return None
    dataset = followed(site.node.value)
    found = origins(site.project, (method_name(dataset) == "get" and receiver(dataset)) or dataset)
    is_stored = found and all(site.project.called(each.node) == "h5py.File" for each in found)
    return f"{_object(site)}[()]" if is_stored else None
