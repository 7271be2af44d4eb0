"""A real STAC API (rustac) and synthetic COGs on loopback, behind a server that can misbehave."""

import json
import re
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlparse

import numpy as np
import rasterio
import shapely
from rasterio.transform import array_bounds
from rasterio.warp import calculate_default_transform, reproject, transform_bounds

from tests.support.programs import free_port, listening, program, wait_until
from tests.support.synthetic import TRANSFORM, UTM, pixel_box, synthetic_classes, synthetic_image, write

TOKEN = "SECRET-TOKEN"
CLASSES = synthetic_classes()
LATER_CLASSES = np.where((CLASSES == 3) & (np.arange(96) < 48)[:, None], np.uint8(6), CLASSES)
CCAP = np.array([21, 3, 13, 6, 19, 18], np.uint8)[CLASSES - 1]
REGION = ",".join(f"{edge:.6f}" for edge in transform_bounds(UTM, 4326, *pixel_box(6, 6, 84, 100).bounds))


class Files(BaseHTTPRequestHandler):
    """Serves /files/ with byte ranges, and passes the rest to the API. `faults` says how to fail."""

    def log_message(self, *arguments):
        pass

    def _answer(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(self.path)
        fault = next(
            (
                fault
                for fault in server.faults
                if fault["times"] and re.search(fault["path"], f"{self.command} {self.path}")
            ),
            {"kind": None, "times": 1},
        )
        fault["times"] -= 1
        if fault["kind"] == "drop":
            return
        status, headers, content = (fault["kind"], {}, b"no") if isinstance(fault["kind"], int) else self._content(body)
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if fault["kind"] == "cut" else content)

    do_GET = do_POST = do_HEAD = _answer

    def _content(self, body):
        if not self.path.startswith("/files/"):
            request = urllib.request.Request(
                self.server.api + self.path, body or None, {"Content-Type": "application/json"}
            )
            try:
                with urllib.request.urlopen(request) as reply:
                    return 200, {"Content-Type": "application/json"}, reply.read()
            except urllib.error.HTTPError as error:
                return error.code, {}, error.read()
        path = self.server.folder / urlparse(self.path).path.removeprefix("/files/")
        if not path.is_file():
            return 404, {}, b""
        content = path.read_bytes()
        if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return 200, {"Accept-Ranges": "bytes"}, content
        first, last = int(wanted[1]), min(int(wanted[2]), len(content) - 1)
        return 206, {"Content-Range": f"bytes {first}-{last}/{len(content)}"}, content[first : last + 1]


def _item(folder, url, collection, name, assets, properties, crs=UTM):
    transform, links = TRANSFORM, {}
    for key, values in assets.items():
        if crs != UTM:
            transform, width, height = calculate_default_transform(
                UTM, crs, 112 * 4, 96 * 4, *pixel_box(0, 0, 96, 112).bounds
            )
            values, _ = reproject(
                values,
                np.zeros((height, width), values.dtype),
                src_transform=TRANSFORM,
                src_crs=UTM,
                dst_transform=transform,
                dst_crs=crs,
            )
        write(folder / f"{name}_{key}.tif", values, crs=crs, transform=transform, driver="COG", nodata=0)
        links[key] = {
            "href": f"{url}/files/{name}_{key}.tif?sig={TOKEN}",
            "type": "image/tiff; application=geotiff; profile=cloud-optimized",
            "roles": ["data"],
        }
    bounds = transform_bounds(crs, 4326, *array_bounds(*values.shape, transform))
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "collection": collection,
        "bbox": bounds,
        "geometry": shapely.box(*bounds).__geo_interface__,
        "properties": properties,
        "assets": links,
        "links": [],
    }


def _landsat(classes, seed, clouds=np.s_[:0], covers=np.s_[:]):
    counts = np.zeros((6, 96, 112), np.uint16)
    counts[:, :, covers] = np.rint((synthetic_image(classes, seed)[:, :, covers] / 1e4 + 0.2) / 0.0000275)
    flags = np.full(classes.shape, 21824, np.uint16)
    flags[clouds], counts[:, clouds] = 22280, 40_000
    return dict(zip(["blue", "green", "red", "nir08", "swir16", "swir22", "qa_pixel"], [*counts, flags], strict=True))


def _items(folder, url):
    def item(*arguments, **options):
        return _item(folder, url, *arguments, **options)

    def taken(date, **more):
        return {"datetime": f"{date}T15:00:00Z", "eo:cloud_cover": 10, **more}

    def during(year):
        return {
            "datetime": None,
            "start_datetime": f"{year}-01-01T00:00:00Z",
            "end_datetime": f"{year}-12-31T23:59:59Z",
        }

    for year, classes in {2016: CLASSES, 2024: LATER_CLASSES}.items():
        for date in (f"{year - 1}-12-20", f"{year}-04-01", f"{year}-07-01", f"{year}-10-01"):
            yield item("landsat-c2-l2", date, _landsat(classes, int(date[5:7])), taken(date))
    for seed, clouds in ((20, np.s_[:30]), (21, np.s_[:0])):
        yield item("landsat-c2-l2", f"summer{seed}", _landsat(CLASSES, seed, clouds), taken(f"2016-08-{seed}"))
    yield item("landsat-c2-l2", "east", _landsat(CLASSES, 0, covers=np.s_[56:]), taken("2010-07-01"))
    yield item("landsat-c2-l2", "west", _landsat(CLASSES, 0, covers=np.s_[:56]), taken("2010-07-02"), crs="EPSG:32617")
    overcast = item(
        "landsat-c2-l2", "overcast", _landsat(CLASSES, 0, np.s_[:]), taken("2010-01-01", **{"eo:cloud_cover": 99})
    )
    yield from (overcast | {"id": f"{prefix}-overcast-{at}"} for prefix in "0z" for at in range(110))  # several pages
    baselines = {
        "01-10": ("03.01", 0, {}),
        "04-10": ("04.00", 1000, {}),
        "07-10": ("05.00", 0, {"earthsearch:boa_offset_applied": False}),
    }
    for day, (baseline, shift, more) in baselines.items():
        bands = (synthetic_image(CLASSES) + shift)[[0, 1, 2, 2, 3, 3, 3, 3, 4, 5]]
        keys = (
            "blue green red rededge1 rededge2 rededge3 nir nir08 swir16 swir22 scl"
            if more
            else "B02 B03 B04 B05 B06 B07 B08 B8A B11 B12 SCL"
        )
        assets = dict(zip(keys.split(), [*bands, np.full((96, 112), 4, np.uint8)], strict=True))
        yield item(
            "sentinel-2-l2a", f"s2-{day}", assets, taken(f"2022-{day}", **{"s2:processing_baseline": baseline}, **more)
        )
    yield item("noaa-c-cap", "ccap2016", {"data": CCAP}, during(2016))
    yield item("noaa-c-cap", "ccap2010", {"data": CCAP * 0}, during(2010))  # a year that left this place out
    yield item("usda-cdl", "cdl", {"cropland": np.full((96, 112), 111, np.uint8)}, during(2019))
    yield item("usda-cdl", "frequency", {"corn": CCAP}, during(2016))
    yield item("cop-dem-glo-30", "dem", {"data": np.full((96, 112), 2.5, np.float32)}, taken("2021-04-22"))


@contextmanager
def serve_files(folder):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Files)
    server.folder, server.faults, server.requests, server.url = folder, [], [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def serve_catalog(folder):
    with serve_files(folder) as server, rasterio.Env():
        (folder / "items.json").write_text(
            json.dumps({"type": "FeatureCollection", "features": list(_items(folder, server.url))})
        )
        port = free_port()
        server.api = f"http://127.0.0.1:{port}"
        command = [
            program("rustac"),
            "serve",
            str(folder / "items.json"),
            "--create-collections",
            "--addr",
            server.url,
            "--bind",
            f"127.0.0.1:{port}",
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as api:
            try:
                wait_until(lambda: listening(port), 30)
                yield server
            finally:
                api.kill()
