"""What a browser gets from the server."""

import pytest
import requests

import pgsgate
from pgsgate.registry.labels import STANDING
from tests.registry.acts import SQLITE, add_evidence, last
from tests.registry.places import mlflow
from tests.registry.server.conftest import TOKEN
from tests.report.support import words

pytestmark = pytest.mark.parametrize("server", [SQLITE], indirect=True)
UI = "ajax-api/2.0/mlflow"


def ask(place, path, method="GET", **options):
    return requests.request(method, f"{place.url}/{path}", auth=("", TOKEN), timeout=60, **options)


def version(place, number, api=UI):
    found = ask(place, f"{api}/model-versions/get?name=m&version={number}").json()["model_version"]
    return {tag["key"]: tag["value"] for tag in found["tags"]}, found.get("description", "")


def test_the_ui_shows_the_standing_now_and_nothing_is_stored(guarded, keys):
    assert [version(guarded, n)[0][STANDING] for n in (1, 2)] == ["released", "approved"]
    pgsgate.reject("m/2", key=keys.second, reason="Wrong trait")
    tags, description = version(guarded, 2)
    assert (tags[STANDING], "Wrong trait" in description) == ("rejected", True)
    link = description.partition("](")[2].partition(")")[0]
    assert "<title>REJECTED: m/2</title>" in ask(guarded, link).text

    edited = {"name": "m", "version": "2", "description": f"Above\n{description}Mine"}
    assert ask(guarded, f"{UI}/model-versions/update", "PATCH", json=edited).ok
    assert version(guarded, 2)[1] == f"{description}Above\nMine"
    tags, stored = version(guarded, 2, "api/2.0/mlflow")
    assert (tags[STANDING], stored) == ("rejected", "Above\nMine")
    tag = {"name": "m", "version": "2", "key": STANDING, "value": "released"}
    assert ask(guarded, f"{UI}/model-versions/set-tag", "POST", json=tag).status_code == 403
    assert pgsgate.verify().ok


def test_only_the_released_version_has_the_status_that_the_ui_ticks(guarded):
    add_evidence("m/2", "biobank-b", auroc=(0.5, 0.005))
    shown = ask(guarded, f"{UI}/model-versions/search").json()["model_versions"]
    statuses = {found["version"]: found["status"] for found in shown}
    assert statuses == {"1": "READY", "2": "FAILED_REGISTRATION"}
    told = guarded.client.search_model_versions()
    assert {(v.tags[STANDING], v.status) for v in told} == {
        ("released", "READY"),
        ("failed", "READY"),
    }
    released = guarded.client.get_model_version_by_alias("m", "production")
    assert released.description.startswith("Released.")
    unserved = mlflow.MlflowClient(guarded.database, guarded.database).get_model_version("m", "1")
    assert (STANDING in unserved.tags, "pgsgate list m" in unserved.description) == (False, True)


def test_the_uis_preview_of_a_stored_page_is_the_current_page(guarded):
    preview = f"get-artifact?path=report.html&run_uuid={last('evidence', 2).run}"
    first = ask(guarded, preview)
    assert "<title>APPROVED: m/2</title>" in first.text
    pgsgate.promote("m/2")
    again = ask(guarded, preview, headers={"If-None-Match": first.headers["ETag"]})
    assert "<title>RELEASED: m/2</title>" in again.text


def test_the_front_page_lists_what_awaits_a_reviewer_and_needs_the_token(guarded, keys):
    assert 'location.replace("pgsgate/")' in ask(guarded, "").text
    assert "Awaiting a reviewer Nothing." in words(ask(guarded, "pgsgate/").text)
    pgsgate.promote("m/2")
    pgsgate.rollback("m")
    add_evidence("m/2", "biobank-b")
    assert "Awaiting a reviewer m/2" in words(ask(guarded, "pgsgate/").text)
    assert ask(guarded, "pgsgate/?version=m/9").status_code == 404
    for path in ("pgsgate/", "pgsgate/?version=m/1"):
        assert requests.get(f"{guarded.url}/{path}", timeout=60).status_code == 401
