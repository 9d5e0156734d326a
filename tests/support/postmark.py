"""Postmark's mix of file operations, as section 6.4 of the xOMB paper runs it."""

import os
import random
from itertools import count

from support.libnfs import Client, File

FILES, TRANSACTIONS = 60, 300
LARGEST = 10_000
# Postmark reads and writes this much at a time by default. With no client cache, each block is one
# call, which is also what the paper's total times imply.
BLOCK = 512


class Postmark:
    """Works in the root of a client's mount, and checks all that it reads."""

    def __init__(self, client: Client, seed: int) -> None:
        self._client = client
        self._random = random.Random(seed)
        self._contents: dict[str, bytes] = {}
        self._numbers = count()

    def run(self, files: int = FILES, transactions: int = TRANSACTIONS) -> None:
        for _ in range(files):
            self.create()
        for _ in range(transactions):
            if not self._contents:
                self.create()
            self._random.choice((self.read, self.append))()
            self._random.choice((self.create, self.delete))()
        while self._contents:
            self.delete()

    def create(self) -> None:
        path = f"/{next(self._numbers)}"
        self._contents[path] = b""
        with self._client.open(path, os.O_WRONLY | os.O_CREAT) as file:
            self._extend(path, file)

    def read(self) -> None:
        path = self._choose()
        expected = self._contents[path]
        with self._client.open(path) as file:
            for offset in range(0, len(expected), BLOCK):
                block = expected[offset : offset + BLOCK]
                if file.read(offset, len(block)) != block:
                    raise OSError(f"{path} has the wrong data at offset {offset}")

    def append(self) -> None:
        path = self._choose()
        if len(self._contents[path]) < LARGEST:
            with self._client.open(path, os.O_WRONLY) as file:
                self._extend(path, file)

    def delete(self) -> None:
        path = self._choose()
        self._client.call("unlink", path)
        del self._contents[path]

    def _choose(self) -> str:
        return self._random.choice(list(self._contents))

    def _extend(self, path: str, file: File) -> None:
        size = len(self._contents[path])
        data = self._random.randbytes(self._random.randint(1, LARGEST - size))
        for start in range(0, len(data), BLOCK):
            file.write(size + start, data[start : start + BLOCK])
        self._contents[path] += data
