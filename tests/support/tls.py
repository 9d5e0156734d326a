"""Real TLS handshakes, made in memory."""

import ssl
import subprocess
from pathlib import Path


def handshakes(folder: Path) -> dict[str, list[bytes]]:
    """By version: the turns of a handshake and of one message each way, the client's first."""
    pem = folder / "server.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    options = ["-subj", "/O=Test/CN=example.org", "-set_serial", "0x8001"]
    subprocess.run([*request.split(), *options, "-keyout", pem, "-out", pem], check=True)

    def turns_of(version: ssl.TLSVersion) -> list[bytes]:
        client, server = map(ssl.SSLContext, (ssl.PROTOCOL_TLS_CLIENT, ssl.PROTOCOL_TLS_SERVER))
        client.load_verify_locations(pem)
        client.set_alpn_protocols(["h2", "http/1.1"])
        server.load_cert_chain(pem)
        server.set_alpn_protocols(["http/1.1"])
        server.maximum_version = version
        up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
        ends = [
            (client.wrap_bio(down, up, server_hostname="example.org"), up),
            (server.wrap_bio(up, down, server_side=True), down),
        ]
        turns = []
        for end, output in ends * 3:
            try:
                end.do_handshake()
                end.write(b"secret")
            except ssl.SSLWantReadError:
                pass
            turns.append(output.read())
            output.write(turns[-1])
        return turns

    return {"1.2": turns_of(ssl.TLSVersion.TLSv1_2), "1.3": turns_of(ssl.TLSVersion.TLSv1_3)}
