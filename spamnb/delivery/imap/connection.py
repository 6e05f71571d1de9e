"""Reaching an IMAP server over verified TLS, and logging in."""

import ssl
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from spamnb.errors import SpamnbError

_TIMEOUT_SECONDS = 120


class ServerTrouble(SpamnbError):
    """A failure that a later try may not meet."""


class Login(NamedTuple):
    host: str
    port: int
    user: str
    secret: Callable[[], str]  # asked at each connection, as tokens expire
    is_oauth: bool = False
    starttls: bool = False
    cafile: str | None = None


@contextmanager
def connect(login: Login) -> Iterator[IMAPClient]:
    """A logged-in client. Whatever goes wrong with it is raised as one line."""
    place = f"{login.host}:{login.port}"
    try:
        context = ssl.create_default_context(cafile=login.cafile)
    except ssl.SSLError:
        raise SpamnbError(f"{login.cafile} holds no certificate; give a PEM file") from None
    secret = login.secret()
    try:
        client = IMAPClient(
            login.host,
            login.port,
            ssl=not login.starttls,
            ssl_context=context,
            timeout=_TIMEOUT_SECONDS,
        )
        try:
            if login.starttls:
                client.starttls(context)
            _log_in(client, login, secret)
            yield client
            client.logout()  # Never CLOSE, which would expunge what the user has marked.
        finally:
            with suppress(OSError):
                client.shutdown()
    except ssl.SSLCertVerificationError as error:
        raise SpamnbError(
            f"{place} is not trusted ({error.verify_message}); check --host, or name the"
            " certificate's issuer with --cafile"
        ) from None
    except (OSError, IMAPClientError) as error:
        raise ServerTrouble(f"{place}: {error}; check the server, --port and --starttls") from None


def secret_from_command(command: str) -> str:
    """The first line that a shell command prints."""
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, check=False)
    lines = done.stdout.decode(errors="surrogateescape").splitlines()
    if done.returncode or not lines:
        fault = f"exited with {done.returncode}" if done.returncode else "printed nothing"
        raise ServerTrouble(f"the password command {fault}; try it by itself")
    return lines[0]


def _log_in(client: IMAPClient, login: Login, secret: str) -> None:
    credentials = login.user + secret
    if not secret or not credentials.isprintable():
        raise SpamnbError("the password is empty, or it or the user is not one line of text")
    try:
        if login.is_oauth and client.has_capability("AUTH=XOAUTH2"):
            client.oauth2_login(login.user, secret)
        elif login.is_oauth:
            client.oauthbearer_login(login.user, secret)
        elif client.has_capability("AUTH=PLAIN") or not credentials.isascii():
            client.plain_login(login.user, secret)
        else:  # LOGIN comes last: it takes only ASCII, and imaplib does not quote the user.
            client.login(login.user, secret)
    except LoginError as error:
        reason = str(error).replace(secret, "***").removeprefix("b'").removesuffix("'")
        # A wrong password is not tried again: that could get the account locked.
        kind = ServerTrouble if "UNAVAILABLE" in reason or "socket error" in reason else SpamnbError
        raise kind(
            f"{login.host} refused {login.user} ({reason}); check the password or token"
        ) from None
