"""How long work tells of its progress."""


class Progress:
    """Ignores everything. Subclass it to show progress; calls come from several threads."""

    def expect(self, stage: str, steps: int) -> None:
        """More steps are due in a stage."""

    def advance(self, stage: str, steps: int = 1) -> None:
        """Some of them are done."""
