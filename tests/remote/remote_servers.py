"""A bucket on the S3 server, and a web server."""

import http.server
import re
import threading
import zlib

from bench.remote import servers

UNAVAILABLE = b"HTTP/1.1 503 Unavailable\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
FORBIDDEN = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


def is_range(request):
    return request.startswith("GET") and "\r\nrange:" in request.lower()


class Bucket:
    """`options` lead through the proxy. The methods go round it, and round nock, as another program would."""

    def __init__(self, name, port, proxy):
        self.name, self.proxy = name, proxy
        self.options = servers.storage_options(proxy.port) | {
            "config_kwargs": {"retries": {"max_attempts": 0}}
        }
        self._port = port
        self.call("create_bucket")
        proxy.reset_counts()

    def client(self):
        import s3fs

        return s3fs.S3FileSystem(use_listings_cache=False, **servers.storage_options(self._port))

    def call(self, action, **arguments):
        return self.client().call_s3(action, Bucket=self.name, **arguments)

    def url(self, key):
        return f"s3://{self.name}/{key}"

    def put(self, key, data):
        self.call("put_object", Key=key, Body=data.encode() if isinstance(data, str) else data)
        return self.url(key)

    def get(self, key):
        return self.client().cat_file(self.url(key))

    def keys(self):
        return [item["Key"] for item in self.call("list_objects_v2").get("Contents", ())]


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        server.requests.append(self.headers)
        server.on_request(self)
        if path.startswith("/moved/"):
            return self._answer(302, {"Location": self.path.removeprefix("/moved")})
        if any(self.headers[name] != value for name, value in server.needs.items()):
            return self._answer(401)
        if (data := server.files.get(path)) is None:
            return self._answer(404)
        headers = ({"ETag": f'"{zlib.crc32(data[-4096:])}"'} if server.has_versions else {}) | server.headers
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if not (wanted and server.has_ranges):
            return self._answer(200, headers, data)
        first, last = int(wanted[1]), min(int(wanted[2]), len(data) - 1)
        if first > last:
            return self._answer(416)
        headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
        return self._answer(206, headers, data[first : last + 1])

    def _answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.server.bytes_sent.append(len(body))
        self.wfile.write(body[: self.server.most_bytes])
        self.close_connection |= len(body) > self.server.most_bytes

    def log_message(self, *arguments):
        pass


class WebServer(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__((servers.HOST, 0), _Handler)
        self.files, self.headers, self.needs = {}, {}, {}
        self.requests, self.bytes_sent = [], []
        self.has_ranges = self.has_versions = True
        self.most_bytes = 1 << 40  # of a body
        self.on_request = lambda handler: None
        self.scheme = "http"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """Clients hang up when they have had enough."""

    def url(self, name):
        return f"{self.scheme}://{servers.HOST}:{self.server_port}/{name}"

    def put(self, name, data):
        self.files[f"/{name}"] = data.encode() if isinstance(data, str) else data
        return self.url(name)
