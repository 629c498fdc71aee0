"""A registry on an MLflow server. Every request goes to that server, files included."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

from pgsgate.core.errors import InputError
from pgsgate.registry.mlflow import internals
from pgsgate.registry.mlflow.store import NOT_FOUND, Store

ARTIFACTS = "/api/2.0/mlflow-artifacts/artifacts"
AS_STORED = "X-Pgsgate-As-Stored"  # a header that asks `serve` to add no standing to its answer
SECONDS_TO_CONNECT, SECONDS_TO_ANSWER = 5, 60
# The default, seven retries, takes four minutes to notice that a server has gone.
_RETRIES = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0"}
_FOR_ANOTHER_HOST = (62, 64)  # OpenSSL's codes for a wrong name and a wrong IP address


class RemoteStore(Store):
    remedy = "Check the address, your credentials, and that the server is running and has space."

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            valid = bool(parts.hostname) and parts.port != 0
        except ValueError:
            valid = False
        # A password with / ? or # in it ends up in the path or beyond.
        if not valid or "@" in parts.path or parts.query or parts.fragment:
            raise InputError(
                "The registry's address is not a valid URL.",
                remedy="Write https://HOST:PORT, and put credentials in MLFLOW_TRACKING_USERNAME "
                "and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN.",
            )
        self.address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")
        self._uri, self._password = self.address, unquote(parts.password or "")
        if parts.username and parts.password:
            # Servers expect UTF-8, and requests sends a URL's login as Latin-1.
            login = quote(
                unquote_to_bytes(f"{parts.username}:{parts.password}").decode("latin-1"), ":"
            )
            self._uri = self.address.replace("//", f"//{login}@", 1)
        self.variables = {name: os.environ.get(name, value) for name, value in _RETRIES.items()}

    def _connect(self) -> Any:
        from mlflow import MlflowClient
        from requests import ConnectTimeout

        try:
            internals.request(
                self._uri, "GET", "/health", timeout=SECONDS_TO_CONNECT, max_retries=0
            )
        except Exception as error:
            if isinstance(error.__cause__, ConnectTimeout):
                raise
            # It may only be busy, or have closed a connection that had been idle.
            internals.request(self._uri, "GET", "/health", timeout=SECONDS_TO_ANSWER, max_retries=0)
        return MlflowClient(self._uri, self._uri)

    def model_tags(self, name: str, number: int | None) -> Mapping[str, str]:
        if number is None:
            return super().model_tags(name, None)
        with self._mlflow(ignore=NOT_FOUND):
            return internals.version_tags(self._uri, name, number, {AS_STORED: "true"})
        return {}

    def _artifacts(self, method: str, path: str, **options: Any) -> Any:
        """The response, or None if there is no such file."""
        with self._mlflow():
            response = internals.request(self._uri, method, f"{ARTIFACTS}{path}", **options)
            if response.status_code == 404 and method == "GET":
                return None
            if not response.ok:
                raise OSError(f"the server answered {response.status_code}, {response.text}")
            return response

    def read_file(self, path: str) -> bytes | None:
        response = self._artifacts("GET", f"/{path}")
        return None if response is None else response.content

    def write_file(self, path: str, content: bytes) -> None:
        self._artifacts("PUT", f"/{path}", data=content)

    def list_files(self, folder: str) -> list[str]:
        response = self._artifacts("GET", "", params={"path": folder})
        return [found["path"] for found in response.json().get("files", [])] if response else []

    def _explain(self, error: Exception) -> str:
        if cause := next(filter(None, map(_in_plain_words, _chain(error))), None):
            return cause
        text = re.sub(r"//[^/\s]*@", "//", str(error))  # MLflow quotes the URL, with its login
        names = ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")
        for secret in filter(None, (self._password, *map(os.environ.get, names))):
            text = text.replace(secret, "***")
        return super()._explain(Exception(text))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        wrapped = (part for part in error.args if isinstance(part, Exception))  # as urllib3 does
        error = error.__cause__ or error.__context__ or next(wrapped, None)


def _in_plain_words(error: BaseException) -> str | None:
    import socket
    import ssl
    from http.client import RemoteDisconnected

    from mlflow.exceptions import MlflowException, RestException

    match error:
        case ConnectionRefusedError():
            return "nothing is listening there"
        case TimeoutError():
            return "the server does not answer"
        case socket.gaierror():
            return "there is no such host"
        case RemoteDisconnected():
            return "the server closes the connection, as an https server does to http"
        case ssl.SSLCertVerificationError() if error.verify_code in _FOR_ANOTHER_HOST:
            return "the server's certificate is for another host"
        case ssl.SSLCertVerificationError():
            return (
                "the server's certificate is not trusted (name its authority's file in "
                "MLFLOW_TRACKING_SERVER_CERT_PATH)"
            )
        case ssl.SSLError(reason="WRONG_VERSION_NUMBER" | "RECORD_LAYER_FAILURE"):
            return "the server does not speak https"
        case MlflowException(error_code="UNAUTHENTICATED" | "CUSTOMER_UNAUTHORIZED"):
            return "the server does not accept the credentials"
        case MlflowException(error_code="PERMISSION_DENIED") if type(error) is not RestException:
            return "the server refuses the request, as it does a host not in its --allowed-hosts"
        # Its own text would quote the header, escaped.
        case ValueError() if not os.environ.get("MLFLOW_TRACKING_TOKEN", "").isprintable():
            return "the token has a line break or other stray character in it"
    return None
