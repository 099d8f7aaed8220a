"""Our own certificates, and those of others. asyncua, which is slow, loads on first use."""

import hashlib
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Literal

import psutil
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.export import atomic_write
from tuyere.engine.core.log import user_folder

CertificateUse = Literal["client", "server", "simulator", "service"]

_LIFE_DAYS = 5 * 365  # each renewal needs the other side's administrator
_WARNING = timedelta(days=60)  # time enough to reach that person
_EVERY_ADDRESS = {4: "0.0.0.0", 6: "::"}
_MOST_REFUSED = 20  # so that strangers cannot fill the disk


@dataclass(frozen=True)
class Certificate:
    """A public certificate. `fingerprint` is the SHA-256 of `der`, in capital hexadecimal."""

    der: bytes = field(repr=False)
    fingerprint: str
    subject: str
    expires: datetime

    @staticmethod
    def parse(content: bytes) -> "Certificate":
        """From DER or PEM. Of a chain, the first. InputError if it is no certificate."""
        from asyncua.crypto import uacrypto

        pem = b"-----BEGIN" in content
        load: Callable[[bytes], x509.Certificate | None] = uacrypto.x509_from_der
        try:
            found = x509.load_pem_x509_certificate(content) if pem else load(content)
        except (ValueError, IndexError):
            found = None
        if found is None:
            raise InputError("That is not a certificate. Choose a .der or .pem file.")
        der = found.public_bytes(Encoding.DER)
        digest = hashlib.sha256(der).hexdigest().upper()
        return Certificate(der, digest, found.subject.rfc4514_string(), found.not_valid_after_utc)


@dataclass(frozen=True)
class ServerSecurityOptions:
    """What a server offers. Its `certificate` is None if it cannot sign and encrypt."""

    name: str
    certificate: Certificate | None
    unsecured: bool


@dataclass(frozen=True)
class OwnIdentity:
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

    def address_warning(self, host: str) -> str:
        """Words for a server that listens on `host`, if the certificate names no such address.

        It is not renewed unasked, since the clients that trust it would then refuse it.
        """
        served = [
            address
            for address in _own_addresses()
            if not address.is_loopback and host in (str(address), _EVERY_ADDRESS[address.version])
        ]
        named = _alternative_names(self.certificate).get_values_for_type(x509.IPAddress)
        if not served or any(address in named for address in served):
            return ""
        return (
            f"Tuyere's certificate {self.file.name} does not name this computer's address"
            f" {served[0]}: if a client refuses it, renew it and have the clients trust the new one"
        )


def home() -> Path:
    """The user's own folder for certificates, which TUYERE_HOME can move."""
    folder = user_folder() / "opcua"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def own_identity(role: CertificateUse, renew: bool = False) -> OwnIdentity:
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
    uri = _alternative_names(certificate).get_values_for_type(x509.UniformResourceIdentifier)[0]
    return OwnIdentity(certificate, key, uri, public)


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


def _expired(secret: Path) -> bool:
    try:
        return Certificate.parse(secret.read_bytes()).expires < datetime.now(UTC)
    except InputError:
        raise InputError(f"{secret} is damaged. Delete it to have a new one made.") from None


def _own_addresses() -> list[IPv4Address | IPv6Address]:
    """This computer's addresses, but for those that a network card gives itself."""
    found = [
        ip_address(entry.address.partition("%")[0])
        for card in psutil.net_if_addrs().values()
        for entry in card
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    ]
    return [address for address in found if not address.is_link_local]


def _alternative_names(certificate: Certificate) -> x509.SubjectAlternativeName:
    extensions = x509.load_der_x509_certificate(certificate.der).extensions
    return extensions.get_extension_for_class(x509.SubjectAlternativeName).value


def _issue(role: CertificateUse) -> bytes:
    """A new key and its certificate as one PEM, so that the two are replaced together."""
    from asyncua.crypto import cert_gen

    host = socket.gethostname().encode("idna").decode()
    names, addresses = [host, "localhost"], [ip_address("127.0.0.1")]
    if role in ("server", "service"):  # clients check it against the address that they dialled
        addresses += _own_addresses()
        if domain := os.environ.get("USERDNSDOMAIN"):  # set by Windows in a domain
            names.append(f"{host}.{domain.encode('idna').decode().lower()}")
    key = cert_gen.generate_private_key()
    certificate = cert_gen.generate_self_signed_app_certificate(
        key,
        f"Tuyere {role} on {host}"[:64],
        {"organizationName": "Tuyere"},
        [
            x509.UniformResourceIdentifier(f"urn:{host}:tuyere:{role}"),
            *map(x509.DNSName, dict.fromkeys(names)),
            *map(x509.IPAddress, dict.fromkeys(addresses)),
        ],
        [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH],
        days=_LIFE_DAYS,
    )
    return cert_gen.dump_private_key_as_pem(key) + certificate.public_bytes(Encoding.PEM)
