"""A caller's program, for test_callers_process.py: a life cycle, and what each call changes.

Arguments: a reviewer's key, and whether the caller already uses MLflow ("before") or not.
"""

import gc
import json
import logging
import os
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

# On import, these add warnings filters for their own warnings, whoever imports them.
LIBRARIES = "numpy scipy.stats requests sqlalchemy statsmodels.tools.sm_exceptions"

changed, connections, telemetry = {}, [], []


def no_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        connections.append(event)
        raise OSError("This program has no network.")


def state():
    import matplotlib
    from threadpoolctl import threadpool_info

    found = {f"${name}": value for name, value in os.environ.items()}
    found |= {
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "warnings": list(warnings.filters),
        "folder": Path.cwd(),
        "matplotlib": {k: v for k, v in dict.items(matplotlib.rcParams) if k != "backend"},
        "threads": {pool["num_threads"] for pool in threadpool_info()},
        "last resort": list(logging.lastResort.filters),
    }
    # MLflow's import would configure those named, but may add a handler that does nothing.
    for name in ("root", "caller", "mlflow", "alembic", "sqlalchemy.engine", "uvicorn"):
        logger = logging.getLogger(name)
        handlers = [h for h in logger.handlers if not isinstance(h, logging.NullHandler)]
        handlers = [(handler, list(handler.filters), handler._closed) for handler in handlers]
        settings = (logger.level, logger.propagate, logger.disabled, list(logger.filters))
        found[f"logger {name}"] = (*settings, handlers)
    if mlflow := sys.modules.get("mlflow"):
        run = mlflow.active_run()
        found["mlflow"] = (
            *(mlflow.is_tracking_uri_set(), mlflow.get_tracking_uri(), mlflow.get_registry_uri()),
            *(run and run.info.run_id, mlflow.get_active_model_id()),
            mlflow.tracking.fluent._active_experiment_id,
        )
    return found


@contextmanager
def watched(call):
    before = state()
    yield
    after = state()
    if "mlflow" not in before and "mlflow" in after:  # as the import leaves it
        is_set, _, _, *active = after.pop("mlflow")
        assert (is_set, active) == (False, [None] * 3)
    changed[call] = sorted(key for key in before | after if before.get(key) != after.get(key))


def use_mlflow():
    """With telemetry on, as it is by default, but going to a list."""
    import mlflow
    from mlflow.telemetry import get_telemetry_client

    from pgsgate.registry.mlflow.internals import empty_database

    get_telemetry_client().add_record = lambda record: telemetry.append(record.event_name)
    Path("own.db").write_bytes(empty_database(Path("own").absolute().as_uri()))
    mlflow.set_tracking_uri(f"sqlite:///{Path('own.db').absolute()}")
    mlflow.set_experiment("own")
    mlflow.start_run()
    mlflow.set_active_model(name="own")
    assert "create_run" in telemetry
    telemetry.clear()
    os.environ |= {"MLFLOW_ENABLE_ASYNC_LOGGING": "true", "MLFLOW_TRUNCATE_LONG_VALUES": "true"}
    os.environ["PGSGATE_REGISTRY"] = f"sqlite:///{Path('.pgsgate/mlflow.db').absolute()}"


def life_cycle(key):
    import pandas as pd

    import pgsgate
    from pgsgate.registry.location import open_registry
    from pgsgate.scoring.allele_counts import variant_names

    def call(function, *arguments, **options):
        with watched(function):
            return getattr(pgsgate, function)(*arguments, **options)

    call("check", "weights.txt")
    call("register", "weights.txt", name="m")
    call("score", "weights.txt", genotypes="genotypes.bed", genotypes_build="GRCh37")
    assert call("validate", "m/1", cohort="cohort.toml", report="page.html").passed
    call("add_reviewer", "reviewer", f"{key}.pub")
    call("approve", "m/1", key=key)
    call("promote", "m/1")
    call("predict", "m@production", cohort="cohort.toml")
    call("verify")
    call("export", "m/1", "exported", format="model")
    with watched("overlapping"), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: pgsgate.register("weights.txt", name=name), "abcd"))
    with watched("too long"), suppress(pgsgate.RegistryError):
        open_registry().store.append(99, "x" * 7000)
        raise AssertionError("An entry was cut short.")
    sent = list(telemetry)

    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # the next call is the caller's own
    pyfunc = import_module("mlflow.pyfunc")
    with watched("pyfunc"), warnings.catch_warnings(record=True):
        model = pyfunc.load_model("exported")
        names = variant_names(model.get_raw_model().weights["all"])
        assert len(model.predict(pd.DataFrame(1, range(2), names))) == 2

    repository = import_module("mlflow.store.artifact.local_artifact_repo").LocalArtifactRepository
    unguarded = repository.delete_artifacts
    with warnings.catch_warnings():  # the server's libraries have filters of their own too
        call("serve", port=0, ready=lambda _: signal.raise_signal(signal.SIGINT))
    assert repository.delete_artifacts is unguarded
    return sent


if __name__ == "__main__":
    gc.set_threshold(500_000)  # the caller's own choice, which also makes the imports faster
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    sys.addaudithook(no_network)
    for library in LIBRARIES.split():
        import_module(library)
    logging.basicConfig(filename="caller.log")
    logging.getLogger("sqlalchemy.engine").addHandler(logging.StreamHandler())
    if sys.argv[2] == "before":
        use_mlflow()
    sent = life_cycle(sys.argv[1])
    print(json.dumps({"changed": changed, "connections": connections, "telemetry": sent}))
    gc.freeze()  # or the exit would sift every object
