"""The boot's quicker way to import finds just what MicroPython's own would."""

from tropism_host.project.compiler import RP2040, compile_module, library

TRY_ALL = """
import sys, time, vfs
from tropism_boards.quick_import import QuickImport

def try_all():
    for name in ("compiled", "compiled_too", "plain", "absent", "inner.deep", "text.deep", "bare.deep"):
        try:
            print(name, __import__("kit." + name, None, None, ("X",)).X)
        except ImportError:
            print(name, None)
    print(open("/lib/kit/plain.py").read())
    for name in [name for name in sys.modules if name.startswith("kit")]:
        del sys.modules[name]

try_all()
print("--")
vfs.mount(QuickImport("/lib/kit"), "/lib/kit")
try_all()
"""


def test_it_finds_the_same_modules(boot_pico):
    compiled = (
        "__init__",
        "compiled",
        "compiled_too",
        "inner/__init__",
        "inner/deep",
        "text/deep",
        "bare/deep",
    )
    files = dict(compile_module(f"X = {name!r}", f"lib/kit/{name}.py", RP2040) for name in compiled)
    files |= {"lib/kit/plain.py": b"X = 'source'", "lib/kit/text/__init__.py": b""}
    usual, quick = boot_pico(library(RP2040) | files).execute(TRY_ALL).split("--\n")
    assert quick == usual
    assert [line for line in quick.splitlines() if "None" in line] == ["absent None"]
