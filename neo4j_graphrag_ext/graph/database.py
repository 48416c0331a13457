"""The seam to Neo4j: every statement runs here, and every driver error is put into words here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions
from pydantic import SecretStr
from tenacity import (
    retry,
    retry_if_exception,
    stop_after_attempt,
    stop_after_delay,
    wait_exponential,
)

from neo4j_graphrag_ext.errors import DatabaseError, QueryTimeoutError, SettingsError

Row = dict[str, Any]

_UNKNOWN_NAME = re.compile(r"the missing (label|relationship type|property)(?: name)? is: (.*)\)")


def quote(name: str) -> str:
    """A label, type or property name as a Cypher identifier."""
    # Cypher 5 resolves unicode escapes before it parses, so a backslash could hide a backtick.
    return "`" + name.replace("\\u", "\\u005Cu").replace("`", "``") + "`"


def _is_passing(error: BaseException) -> bool:
    if isinstance(error, exceptions.Neo4jError):
        code = error.code or ""
        # EntityNotFound: something was deleted between being matched and being read.
        return "EntityNotFound" in code or (error.is_retryable() and "Memory" not in code)
    return isinstance(error, exceptions.ServiceUnavailable | exceptions.SessionExpired)


class Database:
    """One database of one server. `prefix` names its settings in messages."""

    def __init__(self, driver: neo4j.Driver, name: str | None, prefix: str = "NEO4J_") -> None:
        if not isinstance(driver, neo4j.Driver):
            raise SettingsError(
                "The driver must come from neo4j.GraphDatabase.driver. From async code, "
                "keep that driver and call us through asyncio.to_thread."
            )
        self.driver = driver
        self.name = name
        self._prefix = prefix

    @classmethod
    def connect(
        cls,
        uri: str,
        username: str,
        password: SecretStr | None,
        name: str | None,
        prefix: str = "NEO4J_",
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
                connection_acquisition_timeout=10,
                max_connection_pool_size=-1,
                max_transaction_retry_time=2,
            )
        except exceptions.ConfigurationError, ValueError:
            raise SettingsError(
                f"{prefix}URI is not a Neo4j address. Write it like bolt://localhost:7687 "
                "or neo4j+s://HOST."
            ) from None
        return cls(driver, name, prefix)

    def read(self, query: str, seconds: float | None = None, /, **parameters: Any) -> list[Row]:
        """Run a statement in a session in which the server refuses to write.

        After `seconds` the server ends it, and we raise QueryTimeoutError.
        """
        with self.explaining_errors():
            return self._run(neo4j.READ_ACCESS, neo4j.Query(query, timeout=seconds), parameters)

    def write(self, query: str, /, **parameters: Any) -> list[Row]:
        """Run a statement that is safe to repeat, as a transaction of its own.

        The server commits it unaided, so a client that stalls holds no locks.
        """
        with self.explaining_errors():
            return self._run(neo4j.WRITE_ACCESS, neo4j.Query(query), parameters)

    def stream(self, query: str, /, **parameters: Any) -> Iterator[Row]:
        """Like `read`, for a result that is too large to hold."""
        with self.explaining_errors(), self._session(neo4j.READ_ACCESS) as session:
            yield from map(dict, session.run(query, parameters))

    def unknown_names(self, query: str) -> list[tuple[str, str]]:
        """The kind and name of each label, type and property of a statement that is not in use."""
        with self.explaining_errors(), self._session(neo4j.READ_ACCESS, "WARNING") as session:
            # Drivers 5 and 6 have no stable accessor for these in common.
            statuses = session.run(f"EXPLAIN {query}").consume().metadata.get("statuses", ())
        found = (_UNKNOWN_NAME.search(status.get("description", "")) for status in statuses)
        return [(match[1], match[2]) for match in found if match]

    def try_writing(self) -> None:
        """Fail if the user may not write. Rolled back, and nameless, since names would stay."""
        with (
            self.explaining_errors(),
            self._session(neo4j.WRITE_ACCESS) as session,
            session.begin_transaction() as transaction,
        ):
            transaction.run("CREATE ()").consume()
            transaction.rollback()

    @retry(
        retry=retry_if_exception(_is_passing),
        stop=stop_after_attempt(4) | stop_after_delay(2),
        wait=wait_exponential(0.05, exp_base=3),
        reraise=True,
    )
    def _run(self, mode: str, query: neo4j.Query, parameters: dict[str, Any]) -> list[Row]:
        with self._session(mode) as session:
            return [dict(record) for record in session.run(query, parameters)]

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
            raise DatabaseError(
                f"Cannot reach Neo4j. Check that it is running, and check {self._prefix}URI.",
                str(error).splitlines()[0] if str(error) else "",
            ) from error

    def _explain(self, error: exceptions.Neo4jError) -> Exception:
        code, detail, prefix = error.code or "", error.message or "", self._prefix
        if isinstance(error, exceptions.AuthError) or "AuthenticationRateLimit" in code:
            return DatabaseError(
                f"Neo4j refused the login. Check {prefix}USERNAME and {prefix}PASSWORD."
            )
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
                "Neo4j refused access. `refresh` and `drop` need a user who may write and "
                "manage indexes, on a database that is not read-only.",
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
