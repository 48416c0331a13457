"""An edition's reports. They are loaded when needed, and their citations are mended on the way."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from neo4j_graphrag_ext.results.reports import Finding, Report


class Reports:
    """By community id."""

    def __init__(self, load: Callable[[list[str]], list[Report]] = lambda ids: []) -> None:
        self.replaced: set[str] = set()
        self.removed: dict[str, Counter[str]] = defaultdict(Counter)
        """How many findings, and records of each kind, went. Both are since the last publish."""
        self._load = load
        self._known: dict[str, Report | None] = {}
        self._redirects: dict[str, list[str]] = {}

    def fetch(self, ids: Iterable[str]) -> None:
        """One read for many, ahead of their use."""
        if missing := dict.fromkeys(id for id in ids if id not in self._known):
            self._known |= missing | {r.community_id: r for r in self._load(list(missing))}

    def get(self, id: str) -> Report | None:
        self.fetch([id])
        report = self._known[id]
        return report and self._mended(report)

    def put(self, id: str, report: Report | None, successors: Mapping[str, str] = {}) -> None:
        """What cited a finding that goes will cite its successor, or else its records."""
        old, kept = self.get(id), {finding.id for finding in report.findings} if report else set()
        for finding in old.findings if old else ():
            if finding.id in kept:
                continue
            successor = successors.get(finding.id)
            self.redirect(finding.id, [successor] if successor else finding.record_ids)
            if old and old.kind == "model" and not successor:
                self.removed[id]["finding"] += 1
        for finding_id in kept:
            self._redirects.pop(finding_id, None)
        self._known[id] = report
        self.replaced.add(id)

    def redirect(self, cited: str, instead: list[str]) -> None:
        if instead != [cited]:
            self._redirects[cited] = instead

    def _mended(self, report: Report) -> Report:
        left_out = report.left_out
        if ids := left_out.record_ids:
            left_out = left_out.model_copy(update={"record_ids": self._resolved(ids)})
        findings = [self._mended_finding(finding) for finding in report.findings]
        return report.model_copy(update={"findings": findings, "left_out": left_out})

    def _mended_finding(self, finding: Finding) -> Finding:
        cited = {"evidence": finding.evidence, "record_ids": finding.record_ids}
        if all(self._redirects.keys().isdisjoint(ids) for ids in cited.values()):
            return finding
        return finding.model_copy(update={name: self._resolved(ids) for name, ids in cited.items()})

    def _resolved(self, ids: list[str]) -> list[str]:
        def follow(id: str) -> Iterator[str]:
            if id not in self._redirects:
                yield id
            for instead in self._redirects.get(id, ()):
                yield from follow(instead)

        return list(dict.fromkeys(found for id in ids for found in follow(id)))
