"""Our own certificates, and other parties' as the user is asked to trust them."""

import hashlib
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Literal

import platformdirs
from asyncua.crypto import cert_gen, uacrypto
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.export import atomic_write

Role = Literal["client", "server", "simulator"]

_LIFE_DAYS = 5 * 365
_WARNING = timedelta(days=60)
_MOST_REFUSED = 20


@dataclass(frozen=True)
class Certificate:
    """`fingerprint` is the SHA-256 of `der`, in capital hexadecimal."""

    der: bytes = field(repr=False)
    fingerprint: str
    subject: str
    expires: datetime

    @staticmethod
    def parse(content: bytes) -> "Certificate":
        """From DER or PEM. Of a chain, the first. InputError if it is no certificate."""
        try:
            pem = b"-----BEGIN" in content
            found = x509.load_pem_x509_certificate(content) if pem else _from_der(content)
        except (ValueError, IndexError):
            raise InputError("That is not a certificate. Choose a .der or .pem file.") from None
        der = found.public_bytes(Encoding.DER)
        digest = hashlib.sha256(der).hexdigest().upper()
        return Certificate(der, digest, found.subject.rfc4514_string(), found.not_valid_after_utc)


@dataclass(frozen=True)
class Identity:
    """A certificate of ours with its private `key` (PEM). `file` is the copy to give to others."""

    certificate: Certificate
    key: bytes = field(repr=False)
    uri: str
    file: Path

    def warning(self) -> str:
        """Words for the last weeks of its life, since the other side must trust its successor."""
        if self.certificate.expires - datetime.now(UTC) > _WARNING:
            return ""
        return (
            f"Tuyere's certificate {self.file.name} expires on {self.certificate.expires:%Y-%m-%d}:"
            " renew it, and have the other side trust the new one"
        )


def home() -> Path:
    """The user's own folder for certificates, which TUYERE_HOME can move."""
    folder = Path(os.environ.get("TUYERE_HOME") or platformdirs.user_data_dir("Tuyere", False))
    folder = folder / "opcua"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def own_identity(role: Role, renew: bool = False) -> Identity:
    """Made on first use, and again once it has expired or when `renew` is asked for."""
    secret, public = home() / f"{role}.key", home() / f"{role}.der"
    if renew or not secret.exists() or _expired(secret):
        with atomic_write(secret) as scratch:
            scratch.chmod(0o600)
            scratch.write_bytes(_issue(role))
    key = secret.read_bytes()
    certificate = Certificate.parse(key)
    if not public.exists() or public.read_bytes() != certificate.der:
        public.write_bytes(certificate.der)
    names = _from_der(certificate.der).extensions.get_extension_for_class(
        x509.SubjectAlternativeName
    )
    uri = names.value.get_values_for_type(x509.UniformResourceIdentifier)[0]
    return Identity(certificate, key, uri, public)


def note_refused(certificate: Certificate) -> None:
    """Keep the certificate of a client that our server turned away, for the user to look at."""
    (home() / f"refused-{certificate.fingerprint}.der").write_bytes(certificate.der)
    for old in _refused_files()[_MOST_REFUSED:]:
        old.unlink(missing_ok=True)


def refused() -> tuple[Certificate, ...]:
    """The clients that our server has turned away, latest first."""
    return tuple(Certificate.parse(file.read_bytes()) for file in _refused_files())


def _refused_files() -> list[Path]:
    return sorted(home().glob("refused-*.der"), key=lambda file: -file.stat().st_mtime)


def _from_der(content: bytes) -> x509.Certificate:
    first_of_chain: Callable[[bytes], x509.Certificate | None] = uacrypto.x509_from_der
    if (found := first_of_chain(content)) is None:
        raise ValueError("empty certificate")
    return found


def _expired(secret: Path) -> bool:
    try:
        return Certificate.parse(secret.read_bytes()).expires < datetime.now(UTC)
    except InputError:
        raise InputError(f"{secret} is damaged. Delete it to have a new one made.") from None


def _issue(role: Role) -> bytes:
    """A new key and its certificate as one PEM, so that the two are replaced together."""
    host = socket.gethostname().encode("idna").decode()
    key = cert_gen.generate_private_key()
    certificate = cert_gen.generate_self_signed_app_certificate(
        key,
        f"Tuyere {role} on {host}"[:64],
        {"organizationName": "Tuyere"},
        [
            x509.UniformResourceIdentifier(f"urn:{host}:tuyere:{role}"),
            x509.DNSName(host),
            x509.DNSName("localhost"),
            x509.IPAddress(ip_address("127.0.0.1")),
        ],
        [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH],
        days=_LIFE_DAYS,
    )
    return cert_gen.dump_private_key_as_pem(key) + certificate.public_bytes(Encoding.PEM)
