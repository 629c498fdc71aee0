"""A kill -9, or a disk that fills, at each write of a command.

The writes are watched from outside the product: a file put in place, a database transaction
about to commit, a request that changes the server.
"""

import itertools
import os
import resource
import signal
import sys
from functools import cache

import pytest
import sqlalchemy

import pgsgate
from pgsgate.registry import audit, judging
from pgsgate.registry.location import open_registry
from pgsgate.registry.mlflow.embedded import DatabaseStore
from pgsgate.registry.trust.project import Project
from pgsgate.registry.versions import Registry
from pgsgate.report import page
from pgsgate.simulate.cohort import draw_cohort
from tests.registry.acts import POSTGRES, SQLITE, Child, everywhere, world


def before_each_write(act, *, early):
    """`early`: before a file or a transaction is begun, not when it is all but complete."""
    changed = False
    sys.dont_write_bytecode = True  # or a first import would count as a write

    def audited(event, arguments):
        if (
            (event == "http.client.send" and bytes(arguments[1][:4]) in (b"POST", b"PUT ", b"DELE"))
            or (event == "os.rename" and not early)
            or (event == "open" and early and arguments[1] in ("w", "wb"))
        ):
            act()

    def executing(connection, cursor, statement, *_):
        nonlocal changed
        if connection.engine.url.database and statement.startswith(("INSERT", "UPDATE", "DELETE")):
            if early and not changed:
                act()
            changed = True

    def committing(_):
        nonlocal changed
        if changed and not early:
            act()
        changed = False

    sys.addaudithook(audited)
    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", executing)
    sqlalchemy.event.listen(sqlalchemy.Engine, "commit", committing)


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk(pid=0, limit=0):
    """From now on the operating system fails every write of this process to a file."""
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    return draw_cohort(world(), 600, prevalence=0.3).write(tmp_path_factory.mktemp("cohort"), "b")


@cache
def once(function):
    results = []

    def first_result(*arguments, **options):
        if not results:
            results.append(function(*arguments, **options))
        return results[0]

    return first_result


@pytest.fixture
def commands(weights_file, cohort, monkeypatch):
    """Each command, the exit codes with which it has done its work, and what shows that it has."""
    # Scoring, statistics and drawing write nothing, so one result serves every attempt.
    for slow in (judging.apply_models, judging.gather_evidence):
        monkeypatch.setattr(judging, slow.__name__, once(slow))
    monkeypatch.setattr(page, "render_page", once(page.render_page))

    def registered(name):
        return lambda: pgsgate.list_models(name).models[0].versions >= 1

    def promoted():
        registry = open_registry()
        return registry.production("m").number == registry.store.alias("m") == 2

    return {
        "register": (["register", weights_file, "--name", "new"], {0}, registered("new")),
        "validate": (
            ["validate", "m/2", "--cohort", cohort, "--json"],
            {0, 1},
            lambda: open_registry().evidence("m/2")[-1].cohort.name == "b",
        ),
        "promote": (["promote", "m/2"], {0}, promoted),
        "retire": (
            ["retire", "m", "--reason", "Wrong"],
            {0},
            lambda: open_registry().store.alias("m") is open_registry().production("m") is None,
        ),
    }


def verified(place):
    """Beside a server and not through it, which would take most of these tests' time."""
    store = open_registry().store
    if place.url:
        store = DatabaseStore("the server's storage", place.database, place.artifacts)
    verification = audit.verify(Registry(store, Project.find()), restore=False, void=())
    assert verification.ok, verification.findings
    return verification


@cache
def warm_up(run, *command):
    """Once in this process, or every fork would import and compile for itself."""
    run(*command)


@pytest.fixture
def interrupt_each_write(reset, run, commands):
    def interrupt(name, state, fault, targets, *, early=False):
        """Returns what the command said at each write that was interrupted."""
        command, done, has_worked = commands[name]
        place = reset(state)
        warm_up(run, *command)
        reset(state)
        before, said = verified(place), []

        def interrupted(target):
            writes = itertools.count()
            before_each_write(lambda: next(writes) == target and fault(), early=early)
            result = run(*command)
            return [next(writes) > target, result.exit_code, result.stderr]

        for target in targets:
            reached, code, message = Child(interrupted, target).result() or (True, None, "")
            after = verified(place)
            if not reached:
                assert code in done and has_worked(), message
                return said
            said.append((code, message))
            # Until the log moves, the next attempt is the command run again on what was left.
            if state == "new" or after.entries != before.entries:
                again = run(*command)
                assert again.exit_code in done and has_worked(), (target, again.output)
                expected = "left production" if name == "retire" else "`register`"
                assert all(expected in note for note in verified(place).notes)
                reset(state)
            else:
                assert after.production == before.production
        return said

    return interrupt


@everywhere
@pytest.mark.parametrize("name", ["register", "validate", "promote"])
def test_a_kill_at_each_write_leaves_a_registry_that_verifies(interrupt_each_write, name, kind):
    # A client makes the same requests of either server, so the two take the writes in turn.
    first, step = {"embedded": (0, 1), "server-sqlite": (0, 2), "server-postgres": (1, 2)}[kind]
    assert (
        len(interrupt_each_write(name, "in use", kill, itertools.count(first, step))) >= 7 // step
    )


def test_a_kill_at_each_write_of_a_retirement(interrupt_each_write):
    # The entry, the lock, the alias, the entry that says so, and the lock again.
    assert len(interrupt_each_write("retire", "in use", kill, itertools.count())) == 6


def test_a_kill_at_each_write_of_a_new_registry(interrupt_each_write):
    # The database, two experiments, the log's run and first entry, the lock, and what follows.
    assert len(interrupt_each_write("register", "new", kill, range(10))) == 10


@pytest.mark.parametrize("name", ["register", "validate", "promote"])
def test_a_disk_that_fills_part_of_the_way_gives_a_message(interrupt_each_write, name):
    said = interrupt_each_write(name, "in use", fill_disk, itertools.count(1, 3), early=True)
    assert len(said) >= 3
    for code, message in said:
        assert code in (2, 3) and ("space" in message or "disk" in message), message
        assert "autoflush" not in message


@pytest.mark.parametrize("kind", [SQLITE, POSTGRES])
def test_a_full_disk_on_the_server(place, run, commands):
    worker = place.worker
    for command, done, has_worked in map(commands.get, ["promote", "validate", "register"]):
        fill_disk(worker)
        try:
            result = run(*command)
        finally:
            fill_disk(worker, resource.RLIM_INFINITY)
        assert (result.exit_code, "has space" in result.output) == (3, True), result.output
        verified(place)
        assert run(*command).exit_code in done
        assert has_worked()


def test_a_rollback_that_was_killed_is_finished_and_not_repeated(place, run, keys):
    pgsgate.promote("m/2")

    def killed_before_the_alias():
        writes = itertools.count()
        before_each_write(lambda: next(writes) == 2 and kill(), early=False)
        run("rollback", "m")

    assert Child(killed_before_the_alias).result() is None
    assert "interrupted" in pgsgate.verify().notes[0]
    assert open_registry().store.alias("m") == 2
    assert open_registry().load("m@production").number == 1
    assert run("rollback", "m").stdout.startswith("m/1 is in production, in place of m/2.\n")
    assert open_registry().store.alias("m") == 1
