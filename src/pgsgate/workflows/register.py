"""Check a model and store it as a new version."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from pgsgate.core.errors import InputError, Refused
from pgsgate.core.record import Record
from pgsgate.gate.decisions import Author
from pgsgate.io.files import StrPath
from pgsgate.io.frames import Tabular
from pgsgate.io.settings import from_options
from pgsgate.model.reference import require_name
from pgsgate.model.spec import ModelSpec, PgsModel
from pgsgate.registry.location import open_registry
from pgsgate.registry.model_files import read_folder
from pgsgate.registry.overview import standing_now
from pgsgate.registry.sources import load_one
from pgsgate.registry.trust.review import author_of
from pgsgate.report.standing import VersionStanding
from pgsgate.validators.artifact.inspection import check_table
from pgsgate.weights.columns import ColumnNames
from pgsgate.weights.faults import parse_allow


class Registered(Record):
    reference: str
    name: str
    version: int
    digest: str
    variants: int
    author: Author
    spec: ModelSpec
    same_as: tuple[int, ...] = ()  # other versions with this content
    standing: VersionStanding  # which their failures and rejections carry over to


def register(
    weights: Tabular,
    *,
    name: str,
    build: str | None = None,
    use: Literal["risk", "ranking"] | None = None,
    slope: float | None = None,
    trait: str | None = None,
    claimed_auroc: float | None = None,
    claimed_r: float | None = None,
    heritability: float | None = None,
    heritability_scale: Literal["liability", "log-risk"] = "liability",
    prevalence: float | None = None,
    populations: Sequence[str] = (),
    allow: Sequence[str] = (),
    columns: ColumnNames = None,
    key: StrPath | None = None,
    registry: str | None = None,
) -> Registered:
    """Check a weight file, a DataFrame or an exported model, and store `name`'s next version.

    `use` is "risk" unless given. `slope` is the log odds, or trait units, per unit of score.
    `allow` waives artifact checks, which the version records. `key` signs it as the author's.
    `heritability`, at the population's `prevalence`, sets a ceiling on what it can claim.
    """
    require_name(name)
    opened = open_registry(registry)
    if claimed_auroc is not None and claimed_r is not None:
        raise InputError(
            "A model cannot claim both an AUROC and an r.",
            remedy="Use --claimed-auroc for a binary trait, or --claimed-r for a quantitative one.",
        )
    if claimed_auroc is not None and not 0.5 < claimed_auroc <= 1:
        raise InputError(
            f"A claimed AUROC of {claimed_auroc} is not possible for a useful score.",
            remedy="Give a number above 0.5 and up to 1, such as 0.63.",
        )
    stated: dict[str, Any] = {"use": use, "trait": trait}
    if populations:
        stated["populations"] = [populations] if isinstance(populations, str) else populations
    if claimed_auroc is not None:
        stated |= {"trait_type": "binary", "claims": [{"metric": "auroc", "value": claimed_auroc}]}
    if claimed_r is not None:
        stated |= {"trait_type": "quantitative", "claims": [{"metric": "r", "value": claimed_r}]}
    if heritability is not None or prevalence is not None:
        bound = {"value": heritability, "scale": heritability_scale, "prevalence": prevalence}
        stated["heritability"] = bound
        if claimed_auroc and heritability_scale == "liability" and prevalence is None:
            raise InputError(
                "A disease's heritability bounds the AUROC only at a given prevalence.",
                remedy="Give --prevalence, such as 0.1.",
            )
    stated = {field: value for field, value in stated.items() if value is not None}

    opened.store.prepare()
    if not isinstance(weights, pd.DataFrame) and Path(weights).is_dir():
        if stated or build or allow or columns or slope is not None:
            raise InputError(
                "An exported model states its own build, use, slope, claims and waivers.",
                remedy="Leave those options out.",
                file=weights,
            )
        model = _checked(Path(weights))
    else:
        table = load_one(weights, build=build, allow=allow, columns=columns, registry=registry)
        stated = {"trait": table.header.get("trait_reported") or None, **stated}
        stated["components"] = [{} if slope is None else {"slope": slope}]
        stated |= {"build": table.build, "waived": sorted(table.waived)}
        spec = from_options(ModelSpec, stated)
        model = PgsModel(spec, {spec.components[0].name: table})

    version = opened.add_version(name, model, key)
    logged = opened.read(name).models[name]
    registered = logged.versions[version.number].registered
    return Registered(
        reference=str(version),
        name=name,
        version=version.number,
        digest=version.digest,
        variants=max(map(len, model.weights.values())),
        author=author_of(registered),
        spec=model.spec,
        same_as=logged.same_as(version.number),
        standing=standing_now(opened, name, version.number),
    )


def _checked(folder: Path) -> PgsModel:
    """A folder can be written by anything, so its tables pass the checks that a file's must."""
    model = read_folder(folder)
    parse_allow(model.spec.waived)
    if faults := [fault for table in model.weights.values() for fault in check_table(table)]:
        raise Refused(faults[0].problem, remedy=faults[0].remedy, file=folder, code=faults[0].code)
    return model
