"""A one-member etcd cluster on loopback, and a client of its JSON gateway."""

import http.client
import json
from base64 import b64decode, b64encode
from contextlib import closing
from typing import Any

from support.chain import until
from support.host import TIMEOUT_SECONDS
from support.proxy import LOOPBACK, Servers, free_port, kill


class Etcd:
    """It is running once it is made. After `stop`, `start` brings back the same data and port."""

    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self.port = free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self._peer_url = f"http://{LOOPBACK}:{free_port()}"
        self.start()

    def start(self) -> None:
        options = {
            "name": "test",
            "data-dir": f"etcd-{self.port}",
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": self._peer_url,
            "initial-advertise-peer-urls": self._peer_url,
            "initial-cluster": f"test={self._peer_url}",
            # A short election makes it start quickly, and lets it grant leases of one second.
            "heartbeat-interval": 10,
            "election-timeout": 100,
        }
        command = ["etcd", *(f"--{name}={value}" for name, value in options.items())]
        self.process = self._servers.start(command, self.port)
        until(self._answers, "etcd")

    def stop(self) -> None:
        kill(self.process)

    def call(self, path: str, **request: object) -> Any:
        """Posts to the gateway, as in `call("lease/grant", TTL=5)`."""
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, TIMEOUT_SECONDS)) as gateway:
            gateway.request("POST", f"/v3/{path}", json.dumps(request))
            reply = gateway.getresponse()
            body = reply.read()
        if reply.status != 200:
            raise OSError(f"etcd answered {reply.status}: {body!r}")
        return json.loads(body)

    def put(self, key: str, value: str) -> None:
        self.call("kv/put", key=_encode(key), value=_encode(value))

    def delete(self, key: str) -> None:
        self.call("kv/deleterange", key=_encode(key))

    def items(self, prefix: str = "/") -> dict[str, str]:
        """Returns the keys that start with `prefix`, and their values."""
        end = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        found = self.call("kv/range", key=_encode(prefix), range_end=_encode(end)).get("kvs", [])
        return {_decode(item["key"]): _decode(item.get("value", "")) for item in found}

    def _answers(self) -> bool:
        assert self.process.popen.poll() is None, self.process.stderr
        try:
            self.items()
        except OSError:
            return False
        return True


def _encode(text: str) -> str:
    return b64encode(text.encode()).decode()


def _decode(text: str) -> str:
    return b64decode(text).decode()
