"""Each version's standing, added to the server's answers to MLflow's UI and clients.

None of it is stored. A standing changes with the policy, the reviewers and other versions, so a
stored one would go stale.
"""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from pgsgate.core.errors import PgsgateError
from pgsgate.registry.labels import PAGE_FILE, STANDING, version_description
from pgsgate.registry.mlflow.remote import AS_STORED
from pgsgate.registry.server.pages import PAGES, page_of_run
from pgsgate.registry.survey import Survey
from pgsgate.registry.versions import Registry
from pgsgate.report.standing import VersionStanding

_ROUTE = re.compile(r"/(ajax-)?api/2\.0/mlflow/((?:model-versions|registered-models)/\w+)")
_OF_VERSIONS = ("model-versions/get", "model-versions/search", "registered-models/alias")
_OF_MODELS = ("registered-models/get", "registered-models/search")
_LAST_LINE = "Written by pgsgate as this loads. Add your own words below this line."
_OUR_DESCRIPTION = re.compile(rf"(?m)^.*\n\n\[The current page of .*\n\n{re.escape(_LAST_LINE)}\s*")
# The UI's own pages differ only after the "#", which a browser does not send. On a first visit it
# would also open its assistant, which is closed here, and its menus for language models.
_TO_OUR_MODELS = f"""<head><script>if(!location.hash)location.replace("{PAGES}");
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"]="true";
localStorage["mlflow.workflowType_v1"]??='"machine_learning"'</script>""".encode()


def showing_standings(app: Any, registry: Registry) -> Any:
    async def shown(scope: Any, receive: Any, send: Any) -> None:
        found = _ROUTE.fullmatch(scope.get("path", ""))
        for_ui, route = (bool(found[1]), found[2]) if found else (False, "")
        if scope.get("path") == "/" and scope["method"] == "GET":
            send = _rewriting(send, lambda page: page.replace(b"<head>", _TO_OUR_MODELS, 1))
        elif run := _previewed_run(scope):
            # Without these, MLflow would answer that the browser's copy is still good.
            headers = [header for header in scope["headers"] if not header[0].startswith(b"if-")]
            scope = {**scope, "headers": headers}
            send = _rewriting(send, partial(page_of_run, registry, run))
        elif route.endswith("/update"):
            scope, receive = await _without_our_description(scope, receive)
        elif route in _OF_VERSIONS + _OF_MODELS * for_ui and _wants_standings(scope):
            send = _rewriting(send, partial(_with_standings, registry, for_ui))
        await app(scope, receive, send)

    return shown


def _previewed_run(scope: Any) -> str | None:
    """The run whose stored page the UI asks for. Clients download by another route."""
    if scope.get("path") != "/get-artifact":
        return None
    query = dict(parse_qsl(scope["query_string"].decode("latin-1")))
    return query.get("run_uuid") if query.get("path") == PAGE_FILE else None


def _wants_standings(scope: Any) -> bool:
    return scope["method"] == "GET" and AS_STORED.lower().encode() not in dict(scope["headers"])


def _with_standings(registry: Registry, for_ui: bool, body: bytes) -> bytes:
    try:
        survey = Survey(registry, registry.read())
    except PgsgateError:  # The front page gives the error, and MLflow stays of use.
        return body
    answer, models = json.loads(body), survey.log.models
    for version in _listed(answer, "model_version"):
        name, number = version["name"], int(version["version"])
        if name in models and number in models[name].versions:
            standing = survey.standing(name, number)
            _label(version, standing, number, for_ui)
            if for_ui:
                _untick(version, standing)
    for model in _listed(answer, "registered_model"):
        if logged := models.get(model["name"]):
            number = logged.production or max(logged.versions)
            _label(model, survey.standing(model["name"], number), number, for_ui)
    return json.dumps(answer).encode()


def _listed(answer: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    return [answer[kind]] if kind in answer else answer.get(f"{kind}s", [])


def _label(
    shown: dict[str, Any], standing: VersionStanding | None, number: int, for_ui: bool
) -> None:
    """A version, or a model by one of its versions."""
    from pgsgate.report.markdown import text

    name = shown["name"]
    state: str = standing.state if standing else "unreadable"
    if "version" not in shown:
        state = f"version {number}: {state}"
    others = (tag for tag in shown.get("tags", ()) if tag["key"] != STANDING)
    shown["tags"] = [{"key": STANDING, "value": state}, *others]
    own = shown.get("description", "").replace(version_description(name), "")
    if own and not for_ui:  # A program reads back the description that it wrote.
        return
    said = [standing.headline, *(r.summary for r in standing.reasons[:2])] if standing else []
    paragraphs = (
        f"{state.capitalize()}. {text(' '.join(said))}",
        f"[The current page of {name}/{number}]({PAGES}?version={name}/{number})",
        _LAST_LINE,
        own,
    )
    shown["description"] = "\n\n".join(paragraphs)


def _untick(version: dict[str, Any], standing: VersionStanding | None) -> None:
    """The UI draws a green tick for the status READY, and for any other it shows the message.

    Programs wait for READY, so they are always told the stored status.
    """
    if standing is None:
        version |= {"status": "FAILED_REGISTRATION", "status_message": "It cannot be read."}
    elif standing.state != "released":
        status = "FAILED_REGISTRATION" if standing.tone == "fail" else "PENDING_REGISTRATION"
        version |= {"status": status, "status_message": standing.headline}


async def _without_our_description(scope: Any, receive: Any) -> tuple[Any, Any]:
    """The UI's editor sends back all that it was shown, and only the user's part is to be kept."""
    from starlette.requests import Request

    body = await Request(scope, receive).body()
    try:
        asked = json.loads(body)
        own = _OUR_DESCRIPTION.sub("", asked["description"])
        body = json.dumps(asked | {"description": own}).encode()
    except (ValueError, KeyError, TypeError):
        pass  # MLflow says what is wrong with it.
    unread = [{"type": "http.request", "body": body}]

    async def replayed() -> Any:
        return unread.pop() if unread else await receive()

    return _sized(scope, body), replayed


def _rewriting(send: Any, change: Callable[[bytes], bytes]) -> Any:
    """`send`, with `change` made to the whole body of a successful response."""
    from starlette.concurrency import run_in_threadpool

    held: list[Any] = []

    async def rewritten(message: Any) -> None:
        if not held and message.get("status") != 200:
            await send(message)
            return
        held.append(message)
        if message["type"] == "http.response.body" and not message.get("more_body"):
            body = await run_in_threadpool(change, b"".join(m.get("body", b"") for m in held))
            await send(_sized(held[0], body))
            await send({"type": "http.response.body", "body": body})

    return rewritten


def _sized(message: Any, body: bytes) -> Any:
    headers = [header for header in message["headers"] if header[0].lower() != b"content-length"]
    return {**message, "headers": [*headers, (b"content-length", b"%d" % len(body))]}
