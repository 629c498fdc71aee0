"""The server's own pages, drawn from the registry on each request: the models, and one version."""

from typing import Any

from pgsgate.core.errors import InputError, PgsgateError, Refused
from pgsgate.registry.survey import Survey, worth_listing
from pgsgate.registry.versions import Registry

PAGES = "pgsgate/"  # below the server's address


def add_pages(app: Any, registry: Registry) -> None:
    """Inside MLflow's `app`, so that its check of the host name covers them."""
    from starlette.responses import HTMLResponse
    from starlette.routing import Route

    def respond(request: Any) -> HTMLResponse:
        page, status = _page(registry, request.query_params.get("version"))
        return HTMLResponse(page, status, {"Cache-Control": "no-store"})

    app.router.routes.insert(0, Route(f"/{PAGES}", respond))  # MLflow's last route takes any path


def page_of_run(registry: Registry, run: str, stored: bytes) -> bytes:
    """The current page of the version that a run validated. Any other run keeps its own."""
    try:
        entries = registry.read("").entries
    except PgsgateError:
        return stored
    entry = next((e for e in entries if e.run == run and e.action == "evidence"), None)
    return _page(registry, entry.reference)[0].encode() if entry else stored


def _page(registry: Registry, reference: str | None) -> tuple[str, int]:
    from pgsgate.registry.dossier import current_dossier
    from pgsgate.report.page import render_home, render_page

    try:
        if reference:
            return render_page(current_dossier(registry, reference)), 200
        survey = Survey(registry, registry.checked_log())
        models = {
            name: {number: survey.standing(name, number) for number in worth_listing(model)[::-1]}
            for name, model in sorted(survey.log.models.items())
        }
        return render_home(models), 200
    except PgsgateError as error:
        is_unknown = reference and isinstance(error, InputError | Refused)
        return render_home({}, f"{error.problem} {error.remedy}"), 404 if is_unknown else 500
