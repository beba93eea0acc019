"""An HTTP server on loopback that mocks every service, with fault injection.

The GDC API follows NCI-GDC/gdc-docs, docs/API/Users_Guide/Search_and_Retrieval.md and Downloading_Files.md: a hit has
`id` and only the requested `fields`, a nested group of a case appears only if `expand` names it, and pages are selected
by `from` and `size`. A missing key on a Xena hub gives 403, as on any S3 bucket that cannot be listed.
"""

import hashlib
import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from methylhouse.ingest.services.addresses import DEFAULT_ADDRESSES

SAMPLE_TYPES = {"01": "Primary Tumor", "10": "Blood Derived Normal", "11": "Solid Tissue Normal"}


class RecordedRequest(NamedTuple):
    path: str
    status: int
    headers: dict


class MockServiceServer(ThreadingHTTPServer):
    """Serves static files and the GDC search API.

    Attributes:
        addresses: The base URL of each service on this server.
        files: The response body of each path.
        faults: For each path, the faults of its next requests, in order: a status code, "truncate" (close the
            connection after half of the body), "corrupt" (reverse the body), or None for no fault.
        extra_headers: Headers that are added to each file response.
        gdc_records: The records of the GDC endpoints `files` and `cases`.
        gdc_warnings: The `warnings` of each GDC response.
        requests: Every request so far.
        supports_etags: Whether file responses have an ETag.
        supports_ranges: Whether Range headers are honored.
        max_page_size: The maximum number of records per GDC response.
        omitted_record_count: The number of records that a GDC total counts but no page returns.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockServiceHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.addresses = {service: f"{self.url}/{service}" for service in DEFAULT_ADDRESSES}
        self.addresses["zhou"] += "/Anno/HM450"
        self.files, self.faults, self.extra_headers = {}, defaultdict(list), {}
        self.gdc_records = {"files": [], "cases": []}
        self.gdc_warnings, self.requests = {}, []
        self.supports_etags = self.supports_ranges = True
        self.max_page_size, self.omitted_record_count = 2, 0

    def list_statuses(self, path):
        return [request.status for request in self.requests if request.path == path]

    def add_gdc_file(self, file_name, content, sample_ids, **fields):
        """Publish a file of the project TCGA-TEST, and return its URL path. `fields` override those of its record."""
        file_id = f"{hashlib.md5(file_name.encode()).hexdigest()[:8]}-0000-4000-8000-000000000000"
        self.files[f"/gdc/data/{file_id}"] = content
        case = {
            "submitter_id": sample_ids[0][:12],
            "project": {"project_id": "TCGA-TEST"},
            "samples": [{"submitter_id": sample, "sample_type": SAMPLE_TYPES[sample[13:15]]} for sample in sample_ids],
        }
        record = {"id": file_id, "file_id": file_id, "file_name": file_name, "md5sum": hashlib.md5(content).hexdigest()}
        self.gdc_records["files"].append(record | {"access": "open", "cases": [case]} | fields)
        return f"/gdc/data/{file_id}"


def collect_field_values(record, keys):
    """Return the values under the nested `keys` of `record`, descending into every element of a list."""
    if isinstance(record, list):
        return [value for element in record for value in collect_field_values(element, keys)]
    return collect_field_values(record.get(keys[0], []), keys[1:]) if keys else [record]


def matches_condition(record, condition):
    return any(value in condition["value"] for value in collect_field_values(record, condition["field"].split(".")))


def select_fields(record, fields):
    """Return the parts of `record` under `fields`, each a list of nested keys."""
    if isinstance(record, list):
        return [select_fields(element, fields) for element in record]
    if [] in fields:
        return record
    return {
        key: select_fields(value, nested_fields)
        for key, value in record.items()
        if (nested_fields := [field[1:] for field in fields if field[0] == key])
    }


def expand_groups(record, groups, prefix=""):
    """Return the scalar fields of `record`, and those of its nested objects whose dotted paths are in `groups`."""
    if isinstance(record, list):
        return [expand_groups(element, groups, prefix) for element in record]
    return {
        key: expand_groups(value, groups, f"{prefix}{key}.") if isinstance(value, dict | list) else value
        for key, value in record.items()
        if not isinstance(value, dict | list) or prefix + key in groups
    }


class MockServiceHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, body = self.server, self.server.files.get(self.path)
        if body is None:
            return self.write_response(403 if self.path.startswith("/xena") else 404, b"not found")
        etag = f'"{hashlib.sha1(body).hexdigest()}"'
        headers = server.extra_headers | ({"ETag": etag} if server.supports_etags else {})
        if self.headers["If-None-Match"] == etag:
            return self.write_response(304, b"")
        if server.supports_ranges and self.headers["Range"] and self.headers.get("If-Range", etag) == etag:
            offset = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            if offset >= len(body):
                return self.write_response(416, b"")
            content_range = {"Content-Range": f"bytes {offset}-{len(body) - 1}/{len(body)}"}
            return self.write_response(206, body[offset:], headers | content_range)
        return self.write_response(200, body, headers)

    def do_POST(self):
        query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        conditions = [operation["content"] for operation in query["filters"]["content"]]
        hits = [
            record
            for record in self.server.gdc_records[self.path.removeprefix("/gdc/")]
            if all(matches_condition(record, condition) for condition in conditions)
        ]
        hits.sort(key=lambda hit: hit[query["sort"].removesuffix(":asc")])
        page = hits[query["from"] :][: min(query["size"], self.server.max_page_size)]
        if "fields" in query:
            page = select_fields(page, [field.split(".") for field in ["id", *query["fields"].split(",")]])
        else:
            page = expand_groups(page, query.get("expand", "").split(","))
        pagination = {"count": len(page), "total": len(hits) + self.server.omitted_record_count, "from": query["from"]}
        response = {"data": {"hits": page, "pagination": pagination}, "warnings": self.server.gdc_warnings}
        self.write_response(200, json.dumps(response).encode())

    def write_response(self, status, body, headers=None):
        """Send a response, after applying the next fault of the requested path."""
        faults = self.server.faults[self.path]
        fault = faults.pop(0) if faults else None
        if isinstance(fault, int):
            status, body, headers = fault, b"injected fault", {"Retry-After": "7"} if fault == 429 else {}
        if fault == "corrupt":
            body = body[::-1]
        self.server.requests.append(RecordedRequest(self.path, status, dict(self.headers)))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = fault == "truncate"
        self.wfile.write(body[: len(body) // 2] if fault == "truncate" else body)

    def log_message(self, *_):
        pass


@contextmanager
def start_server():
    with MockServiceServer() as server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
