"""Builds the wheel, which is the package beside this file and the batchdedup binary.

As pip's build backend (PEP 517), it compiles the binary with Go. As a script, it takes one that is built:

    python3 python/build_backend.py BINARY VERSION OS/ARCH FOLDER
"""

import base64
import hashlib
import io
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A release's binary is static, so one wheel serves both glibc and musl.
PLATFORM_TAGS = {
    "linux/amd64": "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}

METADATA = """\
Metadata-Version: 2.4
Name: batchdedup
Version: {version}
Summary: Find near-duplicate documents in very large corpora
License-Expression: Apache-2.0
License-File: LICENSE
Requires-Python: >=3.10
Requires-Dist: pyarrow>=16
Provides-Extra: embed
Requires-Dist: sentence-transformers>=3; extra == "embed"
Description-Content-Type: text/markdown

{readme}"""


def python_version(release: str) -> str:
    """Turns a tag such as v1.2.0-rc.1 into a Python version. Any other name becomes a local version."""
    if match := re.fullmatch(r"v?(\d+(?:\.\d+)*)(?:-?(a|b|rc)(?:lpha|eta)?\.?(\d+))?", release):
        return "".join(match.groups(""))
    return "0+" + ".".join(re.findall(r"[a-z0-9]+", release.lower()))


def source_version() -> str:
    """Returns the version of a source distribution or a git checkout."""
    if (ROOT / "PKG-INFO").exists():
        return str(re.findall(r"^Version: (.*)", (ROOT / "PKG-INFO").read_text("utf-8"), re.MULTILINE)[0])
    if not (ROOT / ".git").exists():
        return "0"
    return python_version(subprocess.check_output(["git", "describe", "--tags", "--always"], cwd=ROOT, text=True).strip())


def metadata(version: str) -> bytes:
    return METADATA.format(version=version, readme=(ROOT / "README.md").read_text("utf-8")).encode()


def write_wheel(binary: Path, version: str, platform_tag: str, folder: Path) -> str:
    name = f"batchdedup-{version}"
    command = f"{name}.data/scripts/batchdedup" + (".exe" if platform_tag.startswith("win") else "")
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in platform_tag.split("."))
    package = ROOT / "python" / "batchdedup"
    files = {f"batchdedup/{path.name}": path.read_bytes() for path in sorted(package.glob("*.py"))}
    files["batchdedup/py.typed"] = b""
    files[command] = binary.read_bytes()
    files[f"{name}.dist-info/licenses/LICENSE"] = (ROOT / "LICENSE").read_bytes()
    files[f"{name}.dist-info/METADATA"] = metadata(version)
    files[f"{name}.dist-info/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: batchdedup\nRoot-Is-Purelib: false\n{tags}".encode()

    record = ""
    for path, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        record += f"{path},sha256={digest},{len(data)}\n"
    files[f"{name}.dist-info/RECORD"] = f"{record}{name}.dist-info/RECORD,,\n".encode()

    wheel = folder / f"{name}-py3-none-{platform_tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if path == command else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel.name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    if not shutil.which("go"):
        sys.exit("Building batchdedup from source needs Go 1.26 or later on the path. A released wheel needs no Go.")
    version = source_version()
    with tempfile.TemporaryDirectory() as scratch:
        binary = Path(scratch, "batchdedup")
        link_flags = f"-s -w -X main.version=v{version}"
        subprocess.run(["go", "build", "-ldflags", link_flags, "-o", binary, "./cmd/batchdedup"], cwd=ROOT, check=True)
        platform_tag = re.sub(r"[-.]", "_", sysconfig.get_platform())
        # Since macOS 11, pip accepts only tags whose minor version is 0.
        platform_tag = re.sub(r"^(macosx_(?!10_)\d+)_\d+", r"\1_0", platform_tag)
        return write_wheel(binary, version, platform_tag, Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    version = source_version()
    name = f"batchdedup-{version}"
    paths = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, encoding="utf-8").split("\0")[:-1]
    with tarfile.open(Path(sdist_directory, f"{name}.tar.gz"), "w:gz") as archive:
        for path in paths:
            archive.add(ROOT / path, f"{name}/{path}")
        entry = tarfile.TarInfo(f"{name}/PKG-INFO")
        entry.size = len(metadata(version))
        archive.addfile(entry, io.BytesIO(metadata(version)))
    return f"{name}.tar.gz"


if __name__ == "__main__":
    if len(sys.argv) != 5 or sys.argv[3] not in PLATFORM_TAGS:
        sys.exit(f"usage: {sys.argv[0]} BINARY VERSION {'|'.join(PLATFORM_TAGS)} FOLDER")
    print(write_wheel(Path(sys.argv[1]), python_version(sys.argv[2]), PLATFORM_TAGS[sys.argv[3]], Path(sys.argv[4])))
