"""A seal is a file's digest, stored inside that file.

It shows that landcover wrote the file and that nobody has edited it, wherever the file is moved to.
"""

import hashlib
import mmap
import re
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

from landcover.formats.digests import SEAL_KEY, content_digest, geotiff_item, read_only
from landcover.support.staging import WriteError

BLANK_SEAL = "-" * 64
"""What a new GeoTIFF has in its metadata, so that its seal fits in without moving a byte."""

_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
_NO_COMMENT = b"\0\0"
_ENDINGS = {".png": _PNG_END, ".qgz": _NO_COMMENT}
"""What a seal takes the place of."""
_SIDECAR_END = "</PAMDataset>"
_SEAL_IN_BYTES = re.compile(SEAL_KEY.encode() + rb".{1,3}?([0-9a-f]{64})", re.DOTALL)


def _sealed_xml(content: bytes, digest: str) -> bytes:
    return content + f"\n<!-- {SEAL_KEY} {digest} -->\n".encode()


def _sealed_png(content: bytes, digest: str) -> bytes:
    text = f"{SEAL_KEY}\0{digest}".encode()
    chunk = len(text).to_bytes(4) + b"tEXt" + text + zlib.crc32(b"tEXt" + text).to_bytes(4)
    return content.removesuffix(_PNG_END) + chunk + _PNG_END


def _sealed_zip(content: bytes, digest: str) -> bytes:
    comment = f"{SEAL_KEY} {digest}".encode()
    return content.removesuffix(_NO_COMMENT) + len(comment).to_bytes(2, "little") + comment


def _sealed_onnx(content: bytes, digest: str) -> bytes:
    """One more of the model's `metadata_props`, as protobuf. Deepness reads each value as JSON."""

    def field(number: int, value: bytes) -> bytes:
        return bytes([number << 3 | 2, len(value)]) + value

    return content + field(14, field(1, SEAL_KEY.encode()) + field(2, f'"{digest}"'.encode()))


_APPENDERS: dict[str, Callable[[bytes, str], bytes]] = {
    ".qml": _sealed_xml,
    ".png": _sealed_png,
    ".qgz": _sealed_zip,
    ".onnx": _sealed_onnx,
}


def _format(path: Path) -> str:
    name = path.name.lower()
    return ".aux.xml" if name.endswith(".aux.xml") else path.suffix.lower().replace(".tiff", ".tif")


def seal(path: Path) -> bool:
    """Seal a new file. Returns False if its format has no place for a seal."""
    kind = _format(path)
    if kind in _APPENDERS:
        path.write_bytes(_APPENDERS[kind](path.read_bytes(), content_digest(path)))
    elif kind == ".tif":
        return _seal_geotiff(path)
    elif kind == ".aux.xml":  # GDAL keeps metadata, but not comments, when it adds statistics
        item = f'  <Metadata domain="{SEAL_KEY}"><MDI key="{SEAL_KEY}">{content_digest(path)}</MDI></Metadata>\n'
        path.write_text(path.read_text("utf-8").replace(_SIDECAR_END, item + _SIDECAR_END), "utf-8")
    elif kind == ".gpkg":
        _seal_geopackage(path)
    else:
        return False
    return True


def _seal_geopackage(path: Path) -> None:
    """In a table that is not registered as a layer, so that no GIS lists it."""
    digest = content_digest(path)
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(f"create table {SEAL_KEY} (digest text)")
            database.execute(f"insert into {SEAL_KEY} values (?)", [digest])
    except sqlite3.OperationalError as error:
        raise WriteError(str(error)) from error


def _seal_geotiff(path: Path) -> bool:
    if (stored := stored_seal(path)) != BLANK_SEAL:
        return stored is not None
    digest = content_digest(path)
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            start = content.find(f'"{SEAL_KEY}">{BLANK_SEAL}'.encode())
        file.seek(start)
        file.write(f'"{SEAL_KEY}">{digest}'.encode())
    return True


def stored_seal(path: Path) -> str | None:
    kind = _format(path)
    if kind in _APPENDERS:
        found = _SEAL_IN_BYTES.search(path.read_bytes()[-200:])
        return found[1].decode() if found else None
    if kind == ".tif":
        return geotiff_item(path, SEAL_KEY)
    if kind == ".aux.xml":
        return ElementTree.parse(path).findtext(f"Metadata/MDI[@key='{SEAL_KEY}']")
    if kind == ".gpkg":
        with read_only(path) as database:
            if database.execute("select 1 from sqlite_master where name = ?", [SEAL_KEY]).fetchone():
                return str(database.execute(f"select max(digest) from {SEAL_KEY}").fetchone()[0])
    return None


def matches_seal(path: Path, stored: str) -> bool:
    if (append := _APPENDERS.get(_format(path))) is None:
        return content_digest(path) == stored
    content, ending = path.read_bytes(), append(b"", stored)
    unsealed = content.removesuffix(ending) + _ENDINGS.get(_format(path), b"")
    return hashlib.sha256(unsealed).hexdigest() == stored
