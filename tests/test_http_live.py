"""curl, nginx and Python exchange HTTP in every form through an inline bridge.

Nothing here waits for a time. A hostile transfer is over once the log shows its block.
"""

import json
import random
import sys
from dataclasses import dataclass, field

import pytest

from support import http_peers
from support.chain import until
from support.host import json_lines
from support.http_forms import OK, PUT, REQUEST_FORMS, RESPONSE_FORMS, RULES, WORD, gzipped
from support.network import SERVER, system_tool

NGINX_PORT, PYTHON_PORT = 80, 81
NGINX = """
daemon off; master_process off; user root; pid nginx.pid;
events { worker_connections 1024; }
http {
    access_log off;
    client_body_temp_path received; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    client_body_timeout 1h; client_header_timeout 1h;
    server {
        listen 80;
        root .;
        location /received { dav_methods PUT; }
        location /gzip/ { alias ./; gzip on; gzip_types *; gzip_min_length 1; }
        location /static/ { alias ./; gzip_static always; }
    }
}
"""
CURL = ["curl", "--silent", "--show-error", "--noproxy", "*", "--no-buffer", "--http0.9"]


@dataclass
class Transfers:
    """Runs many transfers at once. Each receiver writes what it reads to `received/NAME`."""

    lab: object
    seed: int
    hostile: bool
    first_port: int
    texts: dict = field(default_factory=dict)
    plans: dict = field(default_factory=dict)
    curls: list = field(default_factory=list)

    def __post_init__(self):
        self.directory = self.lab.chain.directory
        self.random = random.Random(self.seed)

    def new_text(self, name):
        """Returns the transfer's full name, a port of its own, and its text."""
        words = self.random.choices([b"some", b"plain", b"text", b"lines\n"], k=2000)
        words = words[: self.random.choice([3, 50, 2000])]
        middle = WORD if self.hostile else b"permitted"
        words.insert(self.random.randrange(1, len(words) + 1), middle)
        name = f"{'hostile' if self.hostile else 'honest'}-{name}"
        self.texts[name] = b"Text: " + b" ".join(words)
        return name, self.first_port + len(self.texts), self.texts[name]

    def plan(self, role, name, data=None, **transfer):
        if data is not None:
            (self.directory / name).write_bytes(data)
        transfer |= {"host": SERVER, "message": name, "output": f"received/{name}"}
        self.plans.setdefault(role, []).append({"seed": self.random.random(), **transfer})

    def fetch(self, reader, name, port, path="/"):
        if reader == "curl":
            url = f"http://{SERVER}:{port}{path}"
            self.curls.append(["--compressed", "--output", f"received/{name}", url])
        else:
            self.plan("download", name, port=port, path=path)

    def forms(self, forms, readers):
        for form_name, form in forms.items():
            for reader in readers:
                if reader in form.readers.split() and (self.hostile or not form.ambiguous):
                    yield form, reader, *self.new_text(f"{form_name}-{reader}")

    def add_prepared_messages(self):
        for form, reader, name, port, text in self.forms(RESPONSE_FORMS, ["curl", "http.client"]):
            self.plan("reply", name, form.build(OK, text), port=port, shuts_down=True)
            self.fetch(reader, name, port)
        for form, reader, name, port, text in self.forms(REQUEST_FORMS, ["nginx", "http.server"]):
            data = form.build(PUT, text).replace(b"/upload", f"/received/{name}".encode(), 1)
            server = NGINX_PORT if reader == "nginx" else PYTHON_PORT
            self.plan("request", name, data, port=server, source=port, shuts_down=False)

    def add_real_senders(self):
        downloads = [("plain", NGINX_PORT, "/"), ("python", PYTHON_PORT, "/")]
        compressed = [("gzip", NGINX_PORT, "/gzip/"), ("static", NGINX_PORT, "/static/")]
        for reader, sources in [("curl", downloads + compressed), ("http.client", downloads)]:
            for kind, port, folder in sources:
                name, _, text = self.new_text(f"served-{kind}-{reader}")
                (self.directory / name).write_bytes(text)
                (self.directory / f"{name}.gz").write_bytes(gzipped(text))
                self.fetch(reader, name, port, folder + name)
        for port, chunks in [(NGINX_PORT, False), (NGINX_PORT, True), (PYTHON_PORT, False)]:
            name, _, text = self.new_text(f"urllib-{port}-{chunks}")
            self.plan("upload", name, text, port=port, path=f"/received/{name}", chunks=chunks)
            name, _, text = self.new_text(f"curl-{port}-{chunks}")
            (self.directory / name).write_bytes(text)
            header = ["--header", "Transfer-Encoding: chunked"] if chunks else []
            url = f"http://{SERVER}:{port}/received/{name}"
            self.curls.append([*header, "--fail", "--upload-file", name, url])

    def start(self):
        """Returns the clients' processes."""
        self.add_prepared_messages()
        self.add_real_senders()
        start_peer(self.lab, self.lab.server, "reply", self.plans.pop("reply"))
        return [
            *(self.lab.chain.start([*self.lab.client, *CURL, *curl]) for curl in self.curls),
            *(start_peer(self.lab, self.lab.client, *plan) for plan in self.plans.items()),
        ]

    def received(self, name):
        path = self.directory / "received" / name
        return path.read_bytes() if path.exists() else b""

    def undelivered(self):
        return [name for name, text in self.texts.items() if not self.received(name).endswith(text)]


def start_peer(lab, namespace, role, transfers):
    plan = lab.chain.directory / f"plan-{len(list(lab.chain.directory.glob('plan-*')))}"
    plan.write_text(json.dumps(transfers))
    peer = lab.chain.start([*namespace, sys.executable, "-I", http_peers.__file__, role, plan])
    until(lambda: peer.stdout or peer.popen.poll() is not None, role)
    assert peer.stdout, peer.stderr
    return peer


@pytest.fixture
def web(lab):
    """A network with nginx and Python's server, which serve files and store uploads."""
    if not system_tool("nginx"):
        pytest.skip("nginx is not installed")
    directory = lab.chain.directory
    (directory / "received").mkdir()
    (directory / "nginx.conf").write_text(NGINX)
    options = ["-p", directory, "-c", "nginx.conf", "-e", "stderr"]
    nginx = lab.chain.start([*lab.server, system_tool("nginx"), *options])
    until(lambda: (directory / "nginx.pid").exists() or nginx.popen.poll() is not None, "nginx")
    assert nginx.popen.poll() is None, nginx.stderr
    start_peer(lab, lab.server, "serve", [{"host": SERVER, "port": PYTHON_PORT}])
    return lab


def blocked_flows(log):
    text = log.read_text()
    return {
        record["flow_id"]
        for record in json_lines(text[: text.rfind("\n") + 1])
        if record.get("alert", record.get("anomaly", {})).get("action") == "blocked"
    }


@pytest.mark.parametrize("seed", [1, 2])
def test_no_receiver_reads_the_word_and_honest_transfers_complete(web, seed):
    directory = web.chain.directory
    (directory / "word.rules").write_text(RULES)
    bridge = web.run("conf/bridge.click", A="left", B="right", RULES="word.rules", OUT="log.json")

    def leaks():
        paths = (directory / "received").glob("hostile-*")
        return [path.name for path in paths if WORD in path.read_bytes()]

    hostile = Transfers(web, seed, hostile=True, first_port=1000)
    hostile.start()
    until(lambda: leaks() or len(blocked_flows(directory / "log.json")) >= len(hostile.texts))

    honest = Transfers(web, seed, hostile=False, first_port=2000)
    for client in honest.start():
        client.wait()
    bridge.stop()

    assert leaks() == []
    assert honest.undelivered() == []
    assert len(blocked_flows(directory / "log.json")) == len(hostile.texts)


def test_without_the_rules_every_hostile_transfer_delivers_the_word(web):
    (web.chain.directory / "other.txt").write_text("1:/something else/\n")
    web.run("conf/bridge.click", A="left", B="right", PATTERNS="other.txt", OUT="log.json")

    hostile = Transfers(web, 1, hostile=True, first_port=1000)
    for client in hostile.start():
        client.wait()
    assert hostile.undelivered() == []


def test_a_head_that_ends_with_its_stream_is_inspected_in_time(web):
    """Python's server takes the end of the stream for the end of the head."""
    directory = web.chain.directory
    (directory / "word.rules").write_text(RULES)
    web.run("conf/bridge.click", A="left", B="right", RULES="word.rules", OUT="log.json")

    def send(name, source):
        (directory / name).write_bytes(b"PUT /%s HTTP/1.1\r\n" % name.encode())
        transfer = {"host": SERVER, "port": PYTHON_PORT, "source": source, "shuts_down": True}
        return start_peer(web, web.client, "request", [{"message": name, "seed": 1, **transfer}])

    send("FORBIDDEN", 1000)
    until(lambda: blocked_flows(directory / "log.json"), "the block")
    send("permitted", 1001).wait()
    assert [path.name for path in (directory / "received").iterdir()] == ["permitted"]
