"""Bringing an index's stored passages and their vectors in line with a planned tree."""

from dataclasses import dataclass, field
from typing import Any

from neo4j_graphrag_ext.build.job import Job
from neo4j_graphrag_ext.build.planning.passages import Passage, passages_of
from neo4j_graphrag_ext.build.planning.tree import Community, Tree
from neo4j_graphrag_ext.errors import ModelError
from neo4j_graphrag_ext.index import passages as store
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.schema import ensure_vector_index
from neo4j_graphrag_ext.llm.client import Model
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import each
from neo4j_graphrag_ext.results.usage import StageUsage
from neo4j_graphrag_ext.services import Services

_MOST_BATCH_TOKENS = 200_000  # OpenAI takes 300,000 by its own count
_MOST_INDEXED_DIMENSIONS = 4096
_MOST_SCANNED = 2000  # a scan of so few is exact and quick, and spares an index for each tenant


@dataclass
class Batch:
    passages: list[Passage] = field(default_factory=list)
    tokens: int = 0


@dataclass
class PassageWork:
    vector_model: str
    vector_property: str
    ids: dict[Community, list[str]] = field(default_factory=dict)
    unsaved: list[Passage] = field(default_factory=list)
    unembedded: list[Batch] = field(default_factory=list)
    obsolete: list[str] = field(default_factory=list)

    def estimate(self) -> StageUsage:
        tokens = sum(batch.tokens for batch in self.unembedded)
        return StageUsage(calls=len(self.unembedded), prompt_tokens=tokens)


def find_passage_work(
    services: Services, state: IndexState, tree: Tree, vector_model: str
) -> PassageWork:
    settings = services.settings
    work = PassageWork(vector_model, store.vector_property_of(state.name, vector_model))
    stored = {}
    if state.revision:
        stored = store.stored_passages(services.database, state.name, work.vector_property)
    for leaf in tree.root.leaves():
        work.ids[leaf] = []
        for passage in passages_of(leaf):
            work.ids[leaf].append(passage.id)
            found = stored.pop(passage.id, None)
            if not found or found.sources_digest != store.sources_digest(passage):
                work.unsaved.append(passage)
            if vector_model and not settings.extractive and not (found and found.has_vector):
                tokens = services.counter.count("\n".join(passage.lines))
                _add(work.unembedded, passage, tokens, settings.embedding_batch)
    work.obsolete = list(stored)
    return work


def _add(batches: list[Batch], passage: Passage, tokens: int, most: int) -> None:
    last = batches[-1] if batches else None
    if not last or len(last.passages) == most or last.tokens + tokens > _MOST_BATCH_TOKENS:
        batches.append(last := Batch())
    last.passages.append(passage)
    last.tokens += tokens


def store_passages(
    job: Job, lease: Lease, state: IndexState, work: PassageWork, model: Model, meter: Meter
) -> dict[str, Any]:
    """Save and embed. Returns the index's properties that say how to search them."""
    job.progress.expect("Saving passages", len(work.unsaved))
    for at in range(0, len(work.unsaved), store.BATCH):
        job.stop.check()
        store.save_passages(lease, batch := work.unsaved[at : at + store.BATCH])
        job.progress.advance("Saving passages", len(batch))
    is_indexed = False
    if work.vector_model:
        dimensions = _embed(job, lease, work, model, meter)
        is_large = state.tenant is None or sum(map(len, work.ids.values())) > _MOST_SCANNED
        if is_indexed := is_large and 0 < dimensions <= _MOST_INDEXED_DIMENSIONS:
            ensure_vector_index(lease.database, work.vector_property, dimensions)
    return {
        "vector_model": work.vector_model,
        "vector_property": work.vector_property,
        "vector_indexed": is_indexed,
    }


def _embed(job: Job, lease: Lease, work: PassageWork, model: Model, meter: Meter) -> int:
    """Returns the vectors' length."""
    stored = store.vector_dimensions(lease.database, lease.index, work.vector_property)
    lengths = {stored} if stored else set()

    def embed(batch: Batch) -> None:
        texts = ["\n".join(passage.lines) for passage in batch.passages]
        vectors = model.embed(work.vector_model, texts, batch.tokens, meter)
        lengths.update(map(len, vectors))
        if len(lengths) > 1:
            raise ModelError(
                f"{work.vector_model} now gives vectors of another length, so it is not the model "
                "that made the stored ones. Refresh once with `embedding_model` set to `none`, "
                "then set it again."
            )
        ids = [passage.id for passage in batch.passages]
        store.save_vectors(lease, work.vector_property, dict(zip(ids, vectors, strict=True)))
        job.progress.advance("Embedding passages", len(ids))

    job.progress.expect("Embedding passages", sum(len(b.passages) for b in work.unembedded))
    each(embed, work.unembedded, job.services.settings.concurrency, job.stop)
    return max(lengths, default=0)


def purge_passages(lease: Lease, state: IndexState, work: PassageWork) -> None:
    store.delete_passages(lease, work.obsolete)
    for vector_property in set(state.vector_properties) - {work.vector_property}:
        store.remove_vectors(lease, vector_property)
