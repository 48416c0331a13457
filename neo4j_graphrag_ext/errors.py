"""Every failure that a user can act on, and the exit status that goes with it."""

from enum import IntEnum
from typing import Self


class ExitStatus(IntEnum):
    """The manual's table is made from these meanings."""

    OK = 0, "Done."
    DECLINED = 1, "You declined to drop."
    SETTINGS = 2, "A setting, a mapping, an argument or an input file is wrong."
    DATABASE = 3, "Neo4j or GDS cannot be reached, or refused the work."
    MODEL = 4, "The model is not set up, or failed."
    NOT_FOUND = 5, "There is no such index, id or entity."
    PARTIAL = 6, "Done in part: stand-in reports, a failed batch or a cut-off answer."
    SPENDING = 7, "The work would cost more than is allowed."
    LEASE = 8, "Another refresh holds the index."
    WITHHELD = 9, "The index is withheld, because over half of its records have gone."
    STALE = 10, "`status --check` found that the graph has changed."
    INTERRUPTED = 130, "Stopped by Ctrl-C."
    STOPPED = 143, "Stopped by SIGTERM."

    meaning: str

    def __new__(cls, status: int, meaning: str = "") -> Self:
        member = int.__new__(cls, status)
        member._value_, member.meaning = status, meaning
        return member


class GraphRAGError(Exception):
    """Base of all our errors. The message names the cause and the remedy.

    `detail` holds another system's words. They may quote the graph, so they are shown to the
    user but never stored.
    """

    exit_status = ExitStatus.SETTINGS

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(f"{message}\n  {detail}" if detail else message)
        self.message = message
        self.detail = detail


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
