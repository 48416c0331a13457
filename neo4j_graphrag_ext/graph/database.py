"""The seam to Neo4j: every statement runs here, and every driver error is put into words here."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions
from pydantic import SecretStr

from neo4j_graphrag_ext.errors import DatabaseError, QueryTimeoutError, SettingsError
from neo4j_graphrag_ext.graph.outages import Patience

Row = dict[str, Any]

_MOST_READERS = 12
_SECONDS_TO_CONNECT = 10
_MISNAMED = (".env.txt", "env", "env.txt", "Neo4j-*.txt")  # the last is Aura's credentials file
_UNKNOWN_NAME = re.compile(r"The (label|relationship type|property) `(.*)` does not exist")


def quote(name: str) -> str:
    """A label, type or property name as a Cypher identifier."""
    # Cypher 5 resolves unicode escapes before it parses, so a backslash could hide a backtick.
    return "`" + name.replace("\\u", "\\u005Cu").replace("`", "``") + "`"


class Database:
    """One database of one server. `prefix` names its settings in messages."""

    def __init__(
        self,
        driver: neo4j.Driver,
        name: str | None,
        prefix: str = "NEO4J_",
        retry_seconds: float = 45,
    ) -> None:
        if not isinstance(driver, neo4j.Driver):
            raise SettingsError(
                "The driver must come from neo4j.GraphDatabase.driver. From async code, "
                "keep that driver and call us through asyncio.to_thread."
            )
        self.driver = driver
        self.name = name
        self._prefix = prefix
        self._is_routed = not isinstance(driver, neo4j.BoltDriver)
        self._patience = Patience(retry_seconds, self._is_routed)
        self._lacks_password = False

    @classmethod
    def connect(
        cls,
        uri: str,
        username: str,
        password: SecretStr | None,
        name: str | None,
        prefix: str = "NEO4J_",
        retry_seconds: float = 45,
    ) -> Database:
        try:
            if urlsplit(uri).username:
                raise SettingsError(
                    f"{prefix}URI must not hold a user or password. "
                    f"Set {prefix}USERNAME and {prefix}PASSWORD."
                )
            if urlsplit(uri).scheme.startswith("http"):
                raise ValueError("Neo4j Browser's address, which newer drivers would try")
            driver = neo4j.GraphDatabase.driver(
                uri,
                auth=(username, password.get_secret_value()) if password else None,
                connection_timeout=3,
                connection_acquisition_timeout=_SECONDS_TO_CONNECT,
                max_connection_pool_size=-1,
                # Aura and firewalls drop an idle connection without a word to either end.
                liveness_check_timeout=1,
                max_connection_lifetime=180,
            )
        except exceptions.ConfigurationError, ValueError:
            raise SettingsError(
                f"{prefix}URI is not a Neo4j address. Write it like bolt://localhost:7687 "
                "or neo4j+s://HOST."
            ) from None
        database = cls(driver, name, prefix, retry_seconds)
        database._lacks_password = not password
        return database

    @cached_property
    def _versions(self) -> dict[str, list[str]]:
        rows = self.read("CALL dbms.components() YIELD name, versions")
        return {row["name"]: row["versions"] for row in rows}

    @property
    def version(self) -> str:
        """Such as 5.26.30, 2026.08.1 or 5.27-aura."""
        return self._versions["Neo4j Kernel"][0]

    def is_at_least(self, year: int, month: int) -> bool:
        """Aura keeps an old number, and runs the newest release."""
        if self.version.endswith("aura"):
            return "25" in self._versions.get("Cypher", ())
        return tuple(map(int, re.findall(r"\d+", self.version)[:2])) >= (year, month)

    def read(self, query: str, seconds: float | None = None, /, **parameters: Any) -> list[Row]:
        """Run a statement in a session in which the server refuses to write.

        After `seconds` the server ends it, and we raise QueryTimeoutError.
        """
        return self._run(neo4j.READ_ACCESS, neo4j.Query(query, timeout=seconds), parameters)

    def write(self, query: str, /, **parameters: Any) -> list[Row]:
        """Run a statement that is safe to repeat, as a transaction of its own.

        The server commits it unaided, so a client that stalls holds no locks.
        """
        return self._run(neo4j.WRITE_ACCESS, neo4j.Query(query), parameters)

    def stream(self, query: str, /, **parameters: Any) -> Iterator[Row]:
        """Like `read`, for a result that is too large to hold.

        It cannot be resumed. To survive a cut after its first row, consume it inside `patiently`.
        """

        def start() -> Iterator[neo4j.Record]:
            session = sessions.enter_context(self._session(neo4j.READ_ACCESS))
            records = iter(session.run(query, parameters))
            return chain(list(islice(records, 1)), records)

        with self.explaining_errors(), ExitStack() as sessions:
            yield from map(dict, self.patiently(start))

    def unknown_names(self, query: str) -> list[tuple[str, str]]:
        """The kind and name of each label, type and property of a statement that is not in use."""

        def explain() -> neo4j.ResultSummary:
            with self._session(neo4j.READ_ACCESS, "WARNING") as session:
                return session.run(f"EXPLAIN {query}").consume()

        statuses = self.patiently(explain).gql_status_objects
        found = (_UNKNOWN_NAME.search(status.status_description) for status in statuses)
        return [(match[1], match[2]) for match in found if match]

    def rehearse(self, statement: str) -> None:
        """Fail if the user may not run this. It is rolled back."""

        def run() -> None:
            with self._session(neo4j.WRITE_ACCESS) as session:
                session.begin_transaction().run(statement).consume()

        self.patiently(run, neo4j.WRITE_ACCESS)

    def members(self) -> Generator[tuple[str, neo4j.Transaction]]:
        """The address of each member of a cluster, with a transaction that stays on it.

        All are held open, since the driver gives a new one to the reader that is least in use.
        """
        readers = [neo4j.READ_ACCESS] * (_MOST_READERS if self._is_routed else 1)
        with ExitStack() as held:
            for mode in readers + [neo4j.WRITE_ACCESS] * self._is_routed:
                transaction = held.enter_context(self._session(mode)).begin_transaction()
                yield str(transaction.run("RETURN 1").consume().server.address), transaction

    def patiently[Result](
        self, work: Callable[[], Result], mode: str = neo4j.READ_ACCESS
    ) -> Result:
        """Do work that is safe to repeat, waiting out a lost connection or a lost leader."""

        def attempt() -> Result:
            try:
                return work()
            except exceptions.ConnectionAcquisitionTimeoutError:
                # The driver would wait as long again on each idle connection that has gone silent.
                self.driver._pool.mark_all_stale()
                raise

        with self.explaining_errors():
            return self._patience.run(attempt, mode)

    def _run(self, mode: str, query: neo4j.Query, parameters: dict[str, Any]) -> list[Row]:
        def run() -> list[Row]:
            with self._session(mode) as session:
                return [dict(record) for record in session.run(query, parameters)]

        return self.patiently(run, mode)

    def _session(self, mode: str, notify: Literal["OFF", "WARNING"] = "OFF") -> neo4j.Session:
        return self.driver.session(
            database=self.name,
            default_access_mode=mode,
            bookmark_manager=self.driver.execute_query_bookmark_manager,
            notifications_min_severity=notify,
        )

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except exceptions.Neo4jError as error:
            raise self._explain(error) from error
        except (exceptions.DriverError, OSError) as error:
            if isinstance(error, exceptions.WriteServiceUnavailable) or "'WRITE'" in str(error):
                raise self._no_leader(str(error)) from error
            raise DatabaseError(
                f"Cannot reach Neo4j. Check that it is running, and check {self._prefix}URI."
                + self._about_the_password(),
                str(error).splitlines()[0] if str(error) else "",
            ) from error

    def _no_leader(self, detail: str) -> DatabaseError:
        return DatabaseError(
            f"Neo4j has no member that takes this work. On a cluster, start {self._prefix}URI with "
            "neo4j:// and not bolt://. Raise NEO4J_RETRY_SECONDS to wait longer for a leader.",
            detail,
        )

    def _about_the_password(self) -> str:
        if not self._lacks_password:
            return ""
        unread = [file.name for name in _MISNAMED for file in Path().glob(name)]
        remedy = f" {unread[0]} is not read: save it as .env." if unread else ""
        return f" No password is set ({self._prefix}PASSWORD).{remedy}"

    def _explain(self, error: exceptions.Neo4jError) -> Exception:
        code, detail, prefix = error.code or "", error.message or "", self._prefix
        if isinstance(error, exceptions.AuthError) or "AuthenticationRateLimit" in code:
            return DatabaseError(
                f"Neo4j refused the login. Check {prefix}USERNAME and {prefix}PASSWORD."
                + self._about_the_password()
            )
        if "NotALeader" in code or "DatabaseUnavailable" in code:
            return self._no_leader(detail)
        if "DatabaseNotFound" in code:
            return DatabaseError(f"Neo4j has no database {self.name!r}. Check {prefix}DATABASE.")
        if "TransactionTimedOut" in code:
            return QueryTimeoutError(
                "Neo4j ended a statement that took too long. If the limit is the server's own, "
                "raise db.transaction.timeout.",
                detail,
            )
        if "AccessMode" in code:
            return SettingsError(
                "The Cypher in a mapping may only read. Remove its writes.", detail
            )
        if "Forbidden" in code or "ReadOnly" in code:
            return DatabaseError(
                "Neo4j refused access. `refresh` and `drop` need a user who may write and manage "
                "indexes and constraints, as the role `architect` may, on a database that is not "
                "read-only.",
                detail,
            )
        if "Memory" in code or "OutOfMemory" in detail:
            return DatabaseError(
                "Neo4j ran out of memory. Raise server.memory.heap.max_size and run again.", detail
            )
        if "SyntaxError" in code or "TypeError" in code:
            return SettingsError(
                "Neo4j rejected a statement. Check each `where` and `query` in the mapping, and "
                "that the server is 5.26 or newer.",
                detail,
            )
        return DatabaseError(f"Neo4j failed ({code}). Check its log, then run again.", detail)
