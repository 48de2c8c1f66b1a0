"""Daemons with tokens or TLS, certificates for them, and reloading."""

import contextlib
import http.client
import signal
import ssl
import subprocess

from harness import Daemon, tool, wait_until

TOKENS = {"read": "r-8c1f02", "write": "w-5be7:a9d4", "admin": "a-77e0c3aa91"}


def token_file(folder, tokens=TOKENS):
    path = folder / "tokens"
    path.touch(0o600)
    path.write_text("".join(f"{level} {token}\n" for level, token in tokens.items()))
    return path


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def reload(daemon):
    """Sends SIGHUP, and gives what the daemon logs until it is done."""
    start = len(daemon.log.read_text())
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "reloaded" in daemon.log.read_text()[start:])
    return daemon.log.read_text()[start:]


class Authority:
    """A private CA in a folder."""

    NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]

    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "ca.pem"
        self._openssl("req", "-x509", *self.NEW_KEY, "-keyout", "ca.key", "-out", self.file, "-subj", "/CN=Test CA")

    def _openssl(self, *words):
        subprocess.run([tool("openssl"), *map(str, words)], cwd=self.folder, capture_output=True, check=True)

    def issue(self, serial, days=2, name="server"):
        """Writes a certificate for 127.0.0.1 and its key, and gives the options that name them."""
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        self._openssl("req", *self.NEW_KEY, "-keyout", key, "-out", "request.pem", "-subj", "/CN=profdb",
                      "-addext", "subjectAltName=IP:127.0.0.1")
        self._openssl("x509", "-req", "-in", "request.pem", "-CA", self.file, "-CAkey", "ca.key", "-set_serial", serial,
                      "-days", days, "-copy_extensions", "copy", "-out", certificate)
        return ["--tls-cert", certificate, "--tls-key", key]


class TlsDaemon(Daemon):
    def __init__(self, authority, *serve_options):
        self.context = ssl.create_default_context(cafile=authority.file)
        super().__init__(authority.folder, *authority.issue(1), *serve_options)
        self.url = f"https://127.0.0.1:{self.port}"

    def connect(self):
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=120, context=self.context)
        connection.connect()
        return connection

    def request(self, method, path, body=None, headers=None):
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.headers, response.read()
