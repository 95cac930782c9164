"""The calls with which a program changes files, and the paths that they change."""

import ast
import enum
import re
from typing import NamedTuple

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import position
from tfmigrate.analysis.node_forms import (
    all_arguments,
    keyword_value,
    method_name,
    positional,
    receiver,
)
from tfmigrate.analysis.operands import computed_from, operands
from tfmigrate.analysis.project import Project


class Kind(enum.Enum):
    FOLDER = enum.auto()
    WRITE = enum.auto()
    LOG = enum.auto()
    REMOVAL = enum.auto()  # A move is one too.
    COMMAND = enum.auto()
    UNSHAREABLE = enum.auto()  # It writes through an object that no other worker can stand in for.


class Change(NamedTuple):
    kind: Kind
    path: ast.expr | None


def _table(kind: Kind, index: int, names: str) -> dict[str, tuple[Kind, int]]:
    """`names` are written as "module:first,second"."""
    groups = (group.split(":") for group in names.split())
    return {f"{home}.{x}": (kind, index) for home, each in groups for x in each.split(",")}


# Each with the position of the path that it changes.
FUNCTIONS = {
    **_table(Kind.FOLDER, 0, "os:mkdir,makedirs tf.io.gfile:mkdir,makedirs"),
    **_table(
        Kind.WRITE,
        0,
        """os:chmod,truncate,utime,mkfifo shutil:make_archive tf.io:TFRecordWriter
        numpy:save,savez,savez_compressed,savetxt scipy.io:savemat,mmwrite scipy.io.wavfile:write
        scipy.sparse:save_npz cv2:imwrite skimage.io:imsave soundfile:write
        imageio:imwrite,imsave,mimsave,mimwrite imageio.v2:imwrite,imsave,mimsave,mimwrite
        matplotlib.pyplot:savefig,imsave matplotlib.image:imsave pylab:savefig,imsave
        matplotlib.backends.backend_pdf:PdfPages pandas:ExcelWriter,HDFStore sqlite3:connect
        librosa.output:write_wav keras.utils:save_img keras_support.v1.pilutil:imsave""",
    ),
    **_table(
        Kind.WRITE,
        1,
        """os:link,symlink shutil:copy,copy2,copyfile,copytree,unpack_archive tf.io.gfile:copy
        tf.io:write_graph distutils.dir_util:copy_tree distutils.file_util:copy_file joblib:dump
        urllib.request:urlretrieve urllib:urlretrieve six.moves.urllib.request:urlretrieve
        pandas:to_pickle""",
    ),
    **_table(
        Kind.LOG,
        0,
        """logging:FileHandler
        logging.handlers:RotatingFileHandler,TimedRotatingFileHandler,WatchedFileHandler""",
    ),
    **_table(
        Kind.REMOVAL, 0, "os:remove,unlink,rmdir,removedirs shutil:rmtree tf.io.gfile:remove,rmtree"
    ),
    **_table(Kind.REMOVAL, 1, "os:rename,renames,replace shutil:move tf.io.gfile:rename"),
    **_table(
        Kind.COMMAND,
        0,
        """os:system,popen
        subprocess:call,check_call,check_output,run,getoutput,getstatusoutput,Popen""",
    ),
}
_OPENERS = _table(
    Kind.WRITE,
    0,
    """builtins:open io:open,FileIO codecs:open gzip:open,GzipFile bz2:open,BZ2File lzma:open
    tarfile:open,TarFile zipfile:ZipFile wave:open smart_open:open tf.io.gfile:GFile h5py:File""",
)
# Each with the arguments that make it read only.
_UNSHAREABLE = {
    "numpy.memmap": r"""['"][rc]['"]""",
    "numpy.lib.format.open_memmap": r"""['"][rc]['"]""",
    "shelve.open": r"""['"]r['"]""",
    "lmdb.open": r"readonly=True",
    "os.open": r"O_RDONLY|devnull",
    "argparse.FileType": r"""['"]r[bt]?['"]|FileType\(\)""",
}
_PATH_METHODS = {
    "mkdir": Kind.FOLDER,
    **dict.fromkeys(["write_text", "write_bytes", "touch", "symlink_to"], Kind.WRITE),
    **dict.fromkeys(["unlink", "rmdir"], Kind.REMOVAL),
}
_WRITING_METHODS = """
    to_csv to_excel to_feather to_hdf to_html to_json to_latex to_parquet to_pickle tofile savefig
    save_word2vec_format write_gif write_png write_videofile save save_model save_weights
    """.split()
_PATH_KEYWORD = re.compile(r"dst|file|filename|fname|filepath|fp|name|path(_or_buf(fer)?)?|buf")
_SAYS_IT_WRITES = re.compile(r"(?:im|img_|image_)?(?:save|dump|write|export)(?:_\w+)?")
_PATH_SPELLING = re.compile(r"""path|file|dir|\.\w{1,8}['"]""", re.IGNORECASE)
_TAKE_NO_PATH = tuple(
    f"{x}." for x in "tf keras keras_support sys os json pickle cPickle six yaml dill tqdm".split()
)
_MODE = re.compile(r"[rwaxbtU+]{1,3}(?:[:|]\w*)?")
# Commands that only tell something, and may tell each machine another thing.
_ONLY_ASKS = re.compile(
    r"\s*(nvidia-smi|nvcc|hostname|uname|nproc|lscpu|free|df|du|ls|wc|cat|head|tail|grep|which|pwd"
    r"|date|echo|clear|cls|stty|tput|ps|ffprobe|git (rev-parse|describe|status|log|diff|show))\b"
)


def change_of(project: Project, call: ast.Call) -> Change | None:
    name = project.called(call)
    if name in FUNCTIONS:
        kind, index = FUNCTIONS[name]
        path = _argument(call, index)
        if kind is Kind.COMMAND:
            return None if path and _only_asks(project, path) else Change(kind, None)
        return None if _needs_no_path(project, call, path) else Change(kind, path)
    if name == "logging.basicConfig" and (path := keyword_value(call, "filename")):
        return Change(Kind.LOG, path)
    if name in _UNSHAREABLE and not re.search(_UNSHAREABLE[name], ast.unparse(call)):
        return Change(Kind.UNSHAREABLE, _argument(call, 0))
    if name in _OPENERS or (not name and _is_opener_by_another_name(project, call)):
        path = _argument(call, 0)
        writes = _may_write(project, call, 1) and not _needs_no_path(project, call, path)
        return Change(Kind.WRITE, path) if writes else None
    return _change_by_name(project, call, name) if name else _change_by_method(project, call)


def _change_by_name(project: Project, call: ast.Call, name: str) -> Change | None:
    """A function of a library that is not listed here, which says that it writes to a path."""
    if name.startswith(_TAKE_NO_PATH) or not _SAYS_IT_WRITES.fullmatch(name.rpartition(".")[2]):
        return None
    path = next((x for x in call.args[:2] if _looks_like_path(project, x)), None)
    return Change(Kind.WRITE, path) if path else None


def _looks_like_path(project: Project, node: ast.expr) -> bool:
    spellings = (ast.unparse(each) for each in (node, *project.values_of(node)))
    return any(map(_PATH_SPELLING.search, spellings)) and not _is_open_file(project, node)


def _argument(call: ast.Call, index: int) -> ast.expr | None:
    named = (each.value for each in call.keywords if _PATH_KEYWORD.fullmatch(each.arg or ""))
    return positional(call, index) or next(named, None)


def _needs_no_path(project: Project, call: ast.Call, path: ast.expr | None) -> bool:
    """Whether it is given an open file or a buffer, or returns what it would write."""
    if path is None:
        return len(all_arguments(call)) < 2 or bool(method_name(call).startswith("to_"))
    return _is_open_file(project, path)


def _is_open_file(project: Project, node: ast.expr) -> bool:
    found = project.values_of(node)
    return bool(found) and all(
        project.called(x) in (*_OPENERS, "io.BytesIO", "io.StringIO")
        or project.name_of(x) in ("os.devnull", "sys.stdout", "sys.stderr")
        for x in found
    )


def _may_write(project: Project, call: ast.Call, index: int) -> bool:
    mode = positional(call, index) or keyword_value(call, "mode")
    modes = [constant(each) for each in project.values_of(mode)]  # type: ignore[arg-type]
    return not all(isinstance(each, str) and not set(each[:3]) & set("wax+") for each in modes)


def _has_mode(call: ast.Call, index: int) -> bool:
    mode = constant(positional(call, index) or keyword_value(call, "mode"))
    return isinstance(mode, str) and bool(_MODE.fullmatch(mode))


def _is_opener_by_another_name(project: Project, call: ast.Call) -> bool:
    """As after `opener = gzip.open if zipped else open`."""
    if not isinstance(call.func, ast.Name) or not _has_mode(call, 1):
        return False
    return all(project.name_of(each) in _OPENERS for each in project.values_of(call.func))


def _only_asks(project: Project, command: ast.expr) -> bool:
    def text(node: ast.AST) -> str:
        nodes = (x for x in ast.walk(node) if isinstance(x, ast.Constant))
        return " ".join(x.value for x in sorted(nodes, key=position) if isinstance(x.value, str))

    texts = [text(each) for each in project.values_of(command)]
    return all(_ONLY_ASKS.match(x) and not re.search(r"(?<!2)>|;|&&|xargs|tee\b", x) for x in texts)


def _change_by_method(project: Project, call: ast.Call) -> Change | None:
    method, owner = method_name(call), receiver(call)
    known = method in (*_PATH_METHODS, *_WRITING_METHODS, "open", "rename", "replace", "extractall")
    is_guess = not known and method != "write" and bool(_SAYS_IT_WRITES.fullmatch(method))
    if is_guess and not (call.args and _looks_like_path(project, call.args[0])):
        return None
    if owner is None or not (known or is_guess) or project.functions(call.func):
        return None
    if method == "open":
        writes = _has_mode(call, 0) or is_path(project, owner)
        return Change(Kind.WRITE, owner) if writes and _may_write(project, call, 0) else None
    if method in ("rename", "replace"):
        moves = len(call.args) == 1 and is_path(project, owner)
        return Change(Kind.REMOVAL, call.args[0]) if moves else None
    makers = {project.called(x) for x in computed_from(project, owner, _leading)} - {""}
    if any(each.startswith(("keras_support.", "tf.")) for each in makers):
        return None
    may_be_own = is_guess or method in project.methods_by_name
    if not makers and (may_be_own or project.flow.values(owner)):
        return None
    if method in _PATH_METHODS:
        return Change(_PATH_METHODS[method], owner)
    path = _argument(call, 0)
    if method == "extractall":
        return None if getattr(owner, "attr", "") == "str" else Change(Kind.WRITE, path)
    is_saver = method == "save" and not makers and len(all_arguments(call)) > 1
    if is_saver or path is None or _needs_no_path(project, call, path):
        return None
    return Change(Kind.WRITE, path)


def _leading(node: ast.AST) -> list[ast.AST]:
    """The part of an expression that says what kind of thing it is, or where a path starts."""
    if isinstance(node, ast.Call):
        return [*filter(None, [receiver(node)])]
    return operands(node)[:1]


def is_path(project: Project, node: ast.expr) -> bool:
    return any(
        project.called(x).startswith("pathlib.") for x in computed_from(project, node, _leading)
    )


def is_temporary(project: Project, path: ast.expr | None) -> bool:
    """Whether `path` surely starts at something that `tempfile` made for this process alone."""

    def start(node: ast.AST) -> list[ast.AST]:
        name = project.called(node)
        if name.startswith(("os.path.", "pathlib.", "builtins.str")):
            return [*filter(None, [positional(node)])]
        plain = isinstance(node, ast.BinOp | ast.Attribute | ast.JoinedStr | ast.FormattedValue)
        return [x for x in operands(node)[:1] if type(x) is not ast.Constant] if plain else []

    roots = [x for x in computed_from(project, path, start) if not start(x)] if path else []
    made = [project.called(each) for each in roots]
    return bool(made) and all(x.startswith("tempfile.") and "gettemp" not in x for x in made)


def path_read_by(project: Project, call: ast.Call) -> ast.expr | None:
    name = project.called(call) or method_name(call)
    if name in ("read_text", "read_bytes") or (name == "open" and not _may_write(project, call, 0)):
        return receiver(call)
    reads = name in _OPENERS or re.search(
        r"(load|read|fromfile|fromtxt|Dataset|\.open)[^.]*$", name
    )
    return positional(call) if reads and change_of(project, call) is None else None
