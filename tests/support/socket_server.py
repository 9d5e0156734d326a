"""A server that tells each client what it sees of the socket. The tests start it as a program.

Its arguments are a way to serve, an address and a port. It reads one order from each line, and
answers with one line of JSON.
"""

import asyncio
import json
import os
import socket
import struct
import sys
import threading
from contextlib import suppress
from pathlib import Path

RESET_AT_CLOSE = struct.pack("ii", 1, 0)
TCP = socket.IPPROTO_TCP


def obey(client: socket.socket, order: str) -> object:
    word, *numbers = order.split()
    if word == "addresses":
        return [client.getpeername()[:2], client.getsockname()[:2]]
    if word == "is_pair":
        return os.getxattr(client.fileno(), "system.sockprotoname").startswith(b"UNIX")
    if word == "kind":
        with socket.socket(fileno=os.dup(client.fileno())) as copy:
            return [copy.family, copy.type, copy.proto]
    if word == "set":
        level, option, value = map(int, numbers)
        try:
            client.setsockopt(level, option, value)
        except OSError as error:
            return error.errno
        return 0
    if word == "get":
        return client.getsockopt(int(numbers[0]), int(numbers[1]))
    if word == "received":  # tcpi_bytes_received
        return struct.unpack_from("Q", client.getsockopt(TCP, socket.TCP_INFO, 256), 128)[0]
    if word == "reset_at_close":
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_AT_CLOSE)
    if word == "close_unknown_descriptors":
        for descriptor in [int(link.name) for link in Path("/proc/self/fd").iterdir()]:
            with suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as other:
                if other.type == socket.SOCK_SEQPACKET:
                    os.dup2(client.fileno(), descriptor)
    return word


def converse(client: socket.socket) -> None:
    with client, client.makefile() as lines, suppress(ConnectionError):
        for order in lines:
            if order.strip() == "close":
                return
            client.sendall(json.dumps(obey(client, order)).encode() + b"\n")


async def converse_in_turns(client: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with client:
        while order := await loop.sock_recv(client, 4096):
            answer = json.dumps(obey(client, order.decode()))
            await loop.sock_sendall(client, answer.encode() + b"\n")


async def serve_events(listener: socket.socket) -> None:
    listener.setblocking(False)
    async with asyncio.TaskGroup() as tasks:
        while True:
            client, _ = await asyncio.get_running_loop().sock_accept(listener)
            tasks.create_task(converse_in_turns(client))


def main(way: str, address: str = "", port: str = "") -> None:
    if way == "standard_input":
        return converse(socket.socket(fileno=0))
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listener = socket.create_server((address, int(port)), family=family, backlog=1024)
    if way == "events":
        return asyncio.run(serve_events(listener))
    while True:
        client, _ = listener.accept()
        if way == "greeting":
            client.sendall(b"220 hello\r\n")
        if way == "keeping_alive":
            client.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if way in ("threads", "greeting", "keeping_alive"):
            threading.Thread(target=converse, args=[client]).start()
            continue
        if os.fork() == 0:
            if way == "exec":
                os.dup2(client.fileno(), 0)
                os.execv(sys.executable, [sys.executable, "-I", __file__, "standard_input"])
            converse(client)
            os._exit(0)
        client.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
