"""The question that only the user can answer, with the lines that answer it."""

import tomlkit

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.split import Split

ONE_EACH = (
    "give each an --index of its own, with a mapping whose `where` or `query` selects that owner."
)


class UnclearOwnerError(SettingsError):
    """The graph may hold several owners' data, and only the user can say."""

    def __init__(self, doubt: str, apart: Split | str, together: Split) -> None:
        """`apart` is the split that keeps them apart, or what to do where there is none."""
        self.doubt, self.apart, self.together = doubt, apart, together
        if isinstance(apart, Split):
            apart = f"give each an index:\n{lines_for(apart)}"
        super().__init__(
            f"It is unclear whether this graph holds several owners' data, so nothing was sent. "
            f"{doubt} Settle it at the top of graphrag-ext.toml.\n"
            f"If they are owners, {apart}\n"
            f"If they may be read together:\n{lines_for(together)}"
        )


def lines_for(split: Split) -> str:
    return "\n".join(f"  {line}" for line in tomlkit.dumps(split.settings()).splitlines())
