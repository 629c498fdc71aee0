"""The project folder: the files that a team keeps in git, and that the registry is held against."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pgsgate.core.errors import InputError, RegistryError
from pgsgate.core.record import Record
from pgsgate.gate.policy import Policy, PolicyFile
from pgsgate.io.destination import LOCK, POLICY, SIGNERS, STORE
from pgsgate.io.files import StrPath, exclusive, whole_file
from pgsgate.io.settings import read_toml
from pgsgate.registry.trust.log import Digest, Log
from pgsgate.registry.trust.reviewers import Reviewers


class Lock(Record):
    """The log as far as this project has checked it."""

    format_version: Literal[1] = 1
    registry: Digest
    entries: int
    head: Digest
    void: tuple[int, ...] = ()  # entries that somebody forged, and that count for nothing
    production: dict[str, int] = {}
    groups: dict[str, tuple[str, ...]] = {}  # that each release covers

    def agrees_with(self, log: Log) -> bool:
        return (self.production, self.groups) == (log.production, log.groups)

    def text(self) -> str:
        lines = [
            "# Written by pgsgate. Keep it in git; in a merge conflict, take the higher `entries`.",
            f"format_version = {self.format_version}",
            f'registry = "{self.registry}"',
            f"entries = {self.entries}",
            f'head = "{self.head}"',
            f"void = {list(self.void)}",
            "\n[production]",
            *(f'"{name}" = {number}' for name, number in self.production.items()),
        ]
        if self.groups:
            lines.append("\n[groups]")
        for name, groups in self.groups.items():
            lines.append(f'"{name}" = {json.dumps(groups, ensure_ascii=False)}')
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Project:
    folder: Path

    @classmethod
    def find(cls, folder: StrPath | None = None) -> "Project":
        """`folder`, else PGSGATE_PROJECT, else the nearest with a project's files, else here."""
        if named := folder or os.environ.get("PGSGATE_PROJECT"):
            if not Path(named).is_dir():
                raise InputError(
                    "There is no such project folder.",
                    remedy="Create it, or correct PGSGATE_PROJECT.",
                    file=named,
                )
            return cls(Path(named).resolve())
        here = Path.cwd()
        for candidate in (here, *here.parents):
            if any((candidate / name).exists() for name in (POLICY, SIGNERS, LOCK, STORE)):
                return cls(candidate)
        return cls(here)

    @property
    def database(self) -> Path:
        return self.folder / STORE / "mlflow.db"

    def policy(self, name: str) -> Policy:
        path = self.folder / POLICY
        return (read_toml(path, PolicyFile) if path.exists() else PolicyFile()).for_model(name)

    def reviewers(self) -> Reviewers:
        return Reviewers(self.folder / SIGNERS)

    def lock(self) -> Lock | None:
        path = self.folder / LOCK
        try:
            return read_toml(path, Lock) if path.exists() else None
        except InputError as error:
            raise RegistryError(error.problem, remedy="Restore it from git.", file=path) from error

    def pin(self, log: Log, void: frozenset[int] = frozenset()) -> None:
        """Move the lock forward to an audited log. It never moves back."""
        with self.exclusively():
            old = self.lock()
            if old and old.entries >= log.length:
                return
            lock = Lock(
                registry=log.registry or "",
                entries=log.length,
                head=log.head,
                void=tuple(sorted(void.union(old.void if old else ()))),
                production=log.production,
                groups=log.groups,
            )
            with whole_file(self.folder / LOCK) as scratch:
                scratch.write_text(lock.text(), encoding="utf-8")

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """One process at a time changes the project's files."""
        with exclusive(self.folder / STORE):
            # In git, a stash or a checkout would take the registry back with its lock, unseen.
            if not (ignore := self.folder / STORE / ".gitignore").exists():
                with whole_file(ignore) as scratch:
                    scratch.write_text("*\n", encoding="utf-8")
            yield
