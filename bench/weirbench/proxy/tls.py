"""The TLS parameters and the certificate that every proxy uses."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

# The client offers only this cipher and this group, so no proxy can choose a cheaper one.
VERSION = "TLSv1.3"
CIPHER = "TLS_AES_128_GCM_SHA256"
GROUP = "X25519"


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path


def make_identity(directory: Path) -> Identity:
    """Makes a self-signed ECDSA P-256 certificate for the loopback address."""
    certificate = directory / "proxy.pem"
    key = directory / "proxy.pem.key"  # HAProxy looks for the key under this name.
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        " -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    )
    command = ["openssl", *options.split(), "-out", str(certificate), "-keyout", str(key)]
    subprocess.run(command, capture_output=True, check=True)
    return Identity(certificate, key)
