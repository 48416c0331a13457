"""What the model is told about how much it was given."""

from neo4j_graphrag_ext.ask.material import Material, Subject
from neo4j_graphrag_ext.results.receipts import Receipt
from neo4j_graphrag_ext.text import counted


def notes_on(receipt: Receipt, material: Material) -> list[str]:
    notes = [_extent(receipt), *material.notes]
    notes += [_about(subject, receipt) for subject in material.subjects]
    if receipt.batches:
        notes.append("The points are a digest of what was read, so a list of them may be partial.")
    if receipt.reports_behind or receipt.reports_void:
        notes.append(
            f"Of the reports drawn on, {receipt.reports_behind} are behind the graph and "
            f"{receipt.reports_void} are void. The records are current."
        )
    if receipt.failed_batches:
        notes.append(f"{receipt.failed_batches} of {receipt.batches} batches could not be read.")
    return notes


def _about(subject: Subject, receipt: Receipt) -> str:
    name, total, where = subject.name, subject.total, " in this scope" * bool(receipt.scope)
    links = counted(total, "relationship or claim", "relationships and claims")
    left = receipt.relationships_unread.get(name, 0)
    if subject.has_more_namesakes:
        return (
            f"Only some of the entities called {name} were looked up. Those have {links}{where}, "
            f"of which {total - left:,} were read. The others may have more."
        )
    if not total:
        return f"{name} has no relationships{where}."
    read = f"{total - left:,} were read and {left:,} were not" if left else "all were read"
    return f"{name} has {links}{where}, of which {read}."


def _extent(receipt: Receipt) -> str:
    place = f"The part of the graph {receipt.scope}" if receipt.scope else "The graph"
    size = f"{place} has {counted(receipt.records, 'record')}"
    if receipt.records_read >= receipt.records:
        return f"{size}, and all were read."
    read = receipt.records_read + receipt.findings_read
    matched = f"{'at least ' * receipt.more_matches}{read + receipt.matches_unread:,}"
    reports = (
        f" Beyond those, {counted(receipt.entities_summarised, 'entity', 'entities')} were only "
        f"summarised, in {counted(receipt.reports_read, 'report')}."
    ) * bool(receipt.reports_read)
    if receipt.search == "none":  # the recorded changes
        sample = "You have a sample. " * bool(receipt.matches_unread or receipt.more_matches)
        return f"{sample}Of {matched} changes to records and findings, {read:,} were read."
    if receipt.matches_unread or receipt.more_matches:
        return (
            f"You have a sample. {size}. Search matched {matched} records and findings, of which "
            f"the best {read:,} were read.{reports}"
        )
    return (
        f"{size}. All {read:,} records and findings that search matched were read, but it misses "
        f"what is worded otherwise, so a list may be partial.{reports}"
    )
