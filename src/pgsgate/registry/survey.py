"""The standings of many versions at once, for a list of them."""

from pgsgate.core.errors import PgsgateError
from pgsgate.evidence.document import Evidence
from pgsgate.registry.ledger import Ledger
from pgsgate.registry.overview import facts_of
from pgsgate.registry.trust.log import Entry, Log, ModelLog
from pgsgate.report.standing import VersionStanding, standing_from

NEWEST = 30  # the versions of one model that a list shows unasked


def worth_listing(model: ModelLog) -> list[int]:
    """The newest versions and the one in production, oldest first."""
    return sorted({*sorted(model.versions)[-NEWEST:], *filter(None, [model.production])})


class Survey(Ledger):
    """Reads each piece of evidence once, as the review of one version reads that of others."""

    def __init__(self, ledger: Ledger, log: Log) -> None:
        super().__init__(ledger.store, ledger.project)
        self.log, self.weight_sources = log, ledger.weight_sources
        self._evidence: dict[int, Evidence] = {}

    def read_evidence(self, entry: Entry) -> Evidence:
        if entry.number not in self._evidence:
            self._evidence[entry.number] = super().read_evidence(entry)
        return self._evidence[entry.number]

    def standing(self, name: str, number: int) -> VersionStanding | None:
        """None where `show` would give an error, which must not hide the other versions."""
        registered = self.log.models[name].versions[number].registered
        try:
            return standing_from(facts_of(self.review(self.log, registered)))
        except PgsgateError:
            return None
