"""Compiles room.c into an FMU: python build.py room.fmu [-DEULER]"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import fmpy

HERE = Path(__file__).parent


def build(target, *flags):
    headers = Path(fmpy.__file__).parent / "c-code"
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(target, "w") as unit:
        library = Path(scratch) / f"room{fmpy.sharedLibraryExtension}"
        compiler = ["cc", "-shared", "-fPIC", "-I", headers, *flags]
        subprocess.run([*compiler, HERE / "room.c", "-o", library, "-lm"], check=True)
        unit.write(library, f"binaries/{fmpy.platform}/{library.name}")
        unit.write(HERE / "modelDescription.xml", "modelDescription.xml")


if __name__ == "__main__":
    build(*sys.argv[1:])
