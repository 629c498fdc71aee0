"""An `mlflow.app` plugin: a server on which production changes only through the gate.

The guard wraps the server's stores, not its routes. MLflow reaches one store method by several
routes and spellings, and a rule on the method holds for all of them. A write that names one of the
registry's runs or models needs a rule that allows it, so one that MLflow adds later is refused.
"""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, nullcontext
from functools import partial, wraps
from pathlib import Path
from typing import Any

from pgsgate.core.errors import InputError, PgsgateError, Refused
from pgsgate.registry.mlflow import internals
from pgsgate.registry.mlflow.environment import SETTINGS
from pgsgate.registry.server.admission import TOKEN_VARIABLE, admitting
from pgsgate.registry.server.display import showing_standings
from pgsgate.registry.server.ownership import Ownership
from pgsgate.registry.server.pages import add_pages
from pgsgate.registry.server.rules import FileRules, ModelRules, Rule, RunRules
from pgsgate.registry.server.store import ServerStore
from pgsgate.registry.trust.project import Project
from pgsgate.registry.versions import Registry


def create_app() -> Any:
    """For `mlflow server --app-name pgsgate`, run in the project folder."""
    os.environ.update(SETTINGS)
    return guarded_app(Project.find(), ExitStack())  # the process is the server's, so no undoing


def guarded_app(project: Project, undo: ExitStack) -> Any:
    """`undo` takes the guard off again, and leaves MLflow as it was."""
    runs, models, folder = internals.server_stores(undo)
    if not isinstance(folder, internals.local_repository()) or models.db_uri != runs.db_uri:
        raise InputError(
            "The guard needs one database, and artifacts in a folder.",
            remedy="Use `pgsgate serve`.",
        )
    database, artifacts = os.environ[internals.DATABASE_VARIABLE], Path(folder.artifact_dir)
    registry = Registry(ServerStore(database, artifacts, runs), project)
    if not registry.store.read_log():
        registry.start()
    # On the classes, as some of MLflow's routes open a store of their own.
    for owner, name, rule in _rules(Ownership(registry, runs, artifacts), models):
        method = getattr(owner, name)
        undo.callback(setattr, owner, name, method)
        setattr(owner, name, _ruled(method, rule))
    app = internals.server_app()
    add_pages(app, registry)
    return admitting(showing_standings(app, registry), os.environ.get(TOKEN_VARIABLE))


def _rules(ours: Ownership, models: Any) -> Iterator[tuple[type, str, Rule]]:
    for store, is_ours, rules in (
        (ours.runs, ours.named_in_run_call, RunRules(ours).by_method()),
        (models, ours.named_in_model_call, ModelRules(ours).by_method()),
    ):
        for name in internals.writing_methods(type(store)):
            rule = rules.get(name, partial(_refuse, name))
            yield type(store), name, _only_on_ours(rule, store.db_uri, is_ours)
    for name, rule in FileRules(ours).by_method().items():
        yield internals.local_repository(), name, rule


def _refuse(method: str, /, **_: Any) -> None:
    raise Refused(
        f"The registry's own runs and models are kept as they are: {method} is not allowed."
    )


def _only_on_ours(rule: Rule, database: str, is_ours: Callable[[Mapping[str, Any]], bool]) -> Rule:
    def applied(owner: Any, **arguments: Any) -> Any:
        return rule(**arguments) if owner.db_uri == database and is_ours(arguments) else None

    return applied


def _ruled(method: Callable[..., Any], rule: Rule) -> Callable[..., Any]:
    signature = inspect.signature(method)

    @wraps(method)
    def ruled(*args: Any, **kwargs: Any) -> Any:
        named = signature.bind(*args, **kwargs).arguments
        if "self" in named:
            named["owner"] = named.pop("self")
        try:
            with rule(**named) or nullcontext():
                return method(*args, **kwargs)
        except PgsgateError as error:
            message = f"Refused by the pgsgate guard. {error.problem}"
            raise internals.permission_denied(message) from None

    return ruled
