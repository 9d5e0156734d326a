"""An event-driven application that fills in a template for each request.

Its arguments are the template's file and a port.
"""

import asyncio
import sys
from pathlib import Path

from .template import fill_in


async def serve(template: bytes, port: int) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = await reader.readuntil(b"\r\n\r\n")
        page = fill_in(template, head.split()[1].partition(b"?")[2])
        writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n")
        writer.write(b"Content-Length: %d\r\n\r\n" % len(page) + page)
        writer.close()

    await (await asyncio.start_server(answer, "0.0.0.0", port, backlog=4096)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]).read_bytes(), int(sys.argv[2])))
