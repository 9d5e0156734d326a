#!/usr/bin/env python3
"""Writes redis.pcap to standard output. Its addresses, password and key are made up.

examples/redis/make_redis_pcap.py > examples/redis/redis.pcap
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from support.captures import pcap
from support.connection import Connection
from support.redis import command

c = Connection(("192.0.2.20", 40000), ("192.0.2.63", 6379))
frames = c.handshake()
for request in (
    command(b"AUTH", b"letmein"),
    command(b"flushall"),
    command(b"SET", b"x", b"\nssh-ed25519 AAAAexample\n"),
):
    # The second segment of the last command starts inside "ssh-ed25519".
    frames += [c.client.send(part) for part in (request[:32], request[32:]) if part]
    frames.append(c.server.send(b"+OK\r\n"))
sys.stdout.buffer.write(pcap(frames + c.close()))
