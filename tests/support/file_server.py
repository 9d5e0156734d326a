"""A web server for one file, in the forms that curl can ask for: `file_server.py HOST FILE`."""

import gzip
import http.server
import socketserver
import sys
from pathlib import Path


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        """Each path has a content of its own. Without a range, `/breaks` ends halfway."""
        whole = body = self.path.encode() + Path(sys.argv[2]).read_bytes()
        asked = self.headers.get("Range", "=").split("=")[1]
        ranges = [
            (int(first), int(last or len(whole) - 1))
            for first, last in (each.split("-") for each in asked.split(",") if each)
        ]
        names = [f"bytes {first}-{last}/{len(whole)}" for first, last in ranges]
        parts = [whole[first : last + 1] for first, last in ranges]
        self.send_response(206 if ranges else 200)
        self.send_header("ETag", '"1"')
        if len(ranges) == 1:
            self.send_header("Content-Range", names[0])
            body = parts[0]
        elif ranges:
            self.send_header("Content-Type", "multipart/byteranges; boundary=cut")
            body = b"".join(
                b"\r\n--cut\r\nContent-Range: %s\r\n\r\n%s" % (name.encode(), part)
                for name, part in zip(names, parts, strict=True)
            )
            body += b"\r\n--cut--\r\n"
        if "gzip" in self.path:
            self.send_header("Content-Encoding", "gzip")
            body = gzip.compress(body)
        if "chunked" in self.path:
            self.send_header("Transfer-Encoding", "chunked")
            chunks = [body[at : at + 7000] for at in range(0, len(body), 7000)]
            body = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
        elif self.path != "/unsized":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if self.path == "/breaks" and not ranges else body)
        self.close_connection = True

    def do_PUT(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in self.headers:
            size = int(self.rfile.readline(), 16)
            self.rfile.read(size + 2)
            if size == 0:
                break
        self.send_response(204)
        self.end_headers()

    def do_POST(self) -> None:
        self.do_PUT()


if __name__ == "__main__":
    server = socketserver.ThreadingTCPServer((sys.argv[1], 80), Handler)
    print("ready", flush=True)
    server.serve_forever()
