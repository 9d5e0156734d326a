"""A certificate authority for tests, and the server certificates that it signs."""

import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

PEM = serialization.Encoding.PEM
Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


@dataclass(frozen=True)
class Certificate:
    cert: Path
    key: Path
    serial: int


class Authority:
    """Writes PEM files into a new folder. `cert` is the file that a client must trust."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        self._directory = directory
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _common_name(f"Weir test authority {directory.name}"[:64])
        signs_certificates = x509.KeyUsage(
            key_cert_sign=True,
            crl_sign=True,
            digital_signature=False,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        root = (
            self._builder(self._name, self._key, days=2)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(signs_certificates, critical=True)
            .sign(self._key, hashes.SHA256())
        )
        self.cert = directory / "ca.pem"
        self.cert.write_bytes(root.public_bytes(PEM))

    def issue(self, *names: str, use_rsa: bool = False, expired: bool = False) -> Certificate:
        """Signs a certificate for host names and addresses, by default those of loopback."""
        names = names or ("localhost", "127.0.0.1")
        key: Key = (
            rsa.generate_private_key(65537, 2048)
            if use_rsa
            else ec.generate_private_key(ec.SECP256R1())
        )
        signed = (
            self._builder(_common_name(names[0]), key, days=-1 if expired else 2)
            .add_extension(x509.SubjectAlternativeName(map(_alternative, names)), critical=False)
            .sign(self._key, hashes.SHA256())
        )
        stem = self._directory / f"{signed.serial_number:x}"
        made = Certificate(stem.with_suffix(".pem"), stem.with_suffix(".key"), signed.serial_number)
        made.cert.write_bytes(signed.public_bytes(PEM))
        plain = serialization.NoEncryption()
        made.key.write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, plain))
        return made

    def client_context(self, *protocols: str) -> ssl.SSLContext:
        """Returns a context that trusts only this authority, and offers `protocols` by ALPN."""
        context = ssl.create_default_context(cafile=self.cert)
        if protocols:
            context.set_alpn_protocols(protocols)
        return context

    def _builder(self, subject: x509.Name, key: Key, days: int) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=2))
            .not_valid_after(now + timedelta(days=days))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(issuer, False)
        )


def _common_name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _alternative(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name)
