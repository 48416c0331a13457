"""How large a community may be, given the room in a prompt."""

from dataclasses import dataclass

TYPICAL_REPORT_TOKENS = 600


def room_for_figures(room: int) -> int:
    """Tokens for the counts at the top of a prompt."""
    return min(room // 8, 160)


@dataclass(frozen=True)
class Limits:
    leaf: int
    """Tokens of records in a new leaf. The gap to `leaf_most` is room to grow."""
    leaf_most: int
    children: int
    children_most: int

    @property
    def leaf_filled(self) -> int:
        """How far a leaf is filled to save a report. It keeps half of its room to grow."""
        return (self.leaf + self.leaf_most) // 2

    @classmethod
    def within(cls, room: int, leaf_tokens: int | None = None) -> Limits:
        for_records = room - room_for_figures(room)
        leaf = min(leaf_tokens or room * 4 // 5, for_records)
        reports = room // TYPICAL_REPORT_TOKENS
        children = min(max(reports * 5 // 6, 3), 10)
        leaf_most = min(leaf * 5 // 4, for_records)
        return cls(leaf, leaf_most, children, min(max(reports, children), 12))
