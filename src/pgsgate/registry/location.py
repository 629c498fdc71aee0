"""Which registry a project uses."""

from pathlib import Path
from urllib.parse import unquote

from pgsgate.core.errors import InputError
from pgsgate.io.files import StrPath
from pgsgate.registry.address import SQLITE, is_embedded, registry_address
from pgsgate.registry.mlflow.remote import RemoteStore
from pgsgate.registry.mlflow.writer import embedded_store
from pgsgate.registry.trust.project import Project
from pgsgate.registry.versions import Registry


def open_registry(registry: str | None = None, *, project: StrPath | None = None) -> Registry:
    """The registry of a project. Nothing is created until something is written.

    `registry` is a server's URL; else PGSGATE_REGISTRY, MLFLOW_TRACKING_URI, or `.pgsgate/` in
    the project. `project` is its folder; else PGSGATE_PROJECT, or the nearest one from here up.
    """
    folder = Project.find(project)
    uri = registry_address(registry)
    if is_embedded(uri):
        database = Path(unquote(uri.removeprefix(SQLITE))).resolve() if uri else folder.database
        return Registry(embedded_store(database), folder)
    if uri.lower().startswith(("http://", "https://")):
        return Registry(RemoteStore(uri), folder)
    # It is not quoted: it may hold a password.
    raise InputError(
        "The registry must be an http://, https:// or sqlite:/// address.",
        remedy="Check --registry, PGSGATE_REGISTRY and MLFLOW_TRACKING_URI. To use another "
        "database, put `pgsgate serve` in front of it.",
    )
