"""Every failure that a user can act on, and the exit status that goes with it."""

from enum import IntEnum


class ExitStatus(IntEnum):
    OK = 0
    SETTINGS = 2
    DATABASE = 3
    MODEL = 4
    NOT_FOUND = 5
    PARTIAL = 6
    SPENDING = 7
    LEASE = 8
    WITHHELD = 9
    STALE = 10
    STOPPED = 143


class GraphRAGError(Exception):
    """Base of all our errors. The message names the cause and the remedy.

    `detail` holds another system's words. They may quote the graph, so they are shown to the
    user but never stored.
    """

    exit_status = ExitStatus.SETTINGS

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(f"{message}\n  {detail}" if detail else message)
        self.message = message


class SettingsError(GraphRAGError):
    """A setting, a mapping, an argument or an input file is wrong."""


class DatabaseError(GraphRAGError):
    """Neo4j or GDS cannot be reached, or refused the work."""

    exit_status = ExitStatus.DATABASE


class QueryTimeoutError(DatabaseError):
    """The server ended a statement at its time limit."""


class NotFoundError(GraphRAGError):
    """No such index, id or entity."""

    exit_status = ExitStatus.NOT_FOUND


class ModelError(GraphRAGError):
    """The model cannot do the work as configured, so trying again will not help."""

    exit_status = ExitStatus.MODEL


class ModelOutageError(ModelError):
    """The model kept failing, and may work later."""


class UnusableReplyError(ModelError):
    """The model refused or kept garbling one prompt."""


class SpendingError(GraphRAGError):
    """The work would cost more than is allowed."""

    exit_status = ExitStatus.SPENDING


class LeaseError(GraphRAGError):
    """Another refresh holds the index."""

    exit_status = ExitStatus.LEASE


class WithheldError(GraphRAGError):
    """Most of an index's entities have gone, so it answers nothing."""

    exit_status = ExitStatus.WITHHELD
