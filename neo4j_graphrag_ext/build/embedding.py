"""Giving passages their vectors. Until one has its own, it is found by text."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from neo4j_graphrag_ext.build.request import RefreshRequest
from neo4j_graphrag_ext.errors import ModelError, ModelOutageError, UnusableReplyError
from neo4j_graphrag_ext.index import vectors
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.passages import Passage, StoredPassage
from neo4j_graphrag_ext.index.schema import ensure_vector_index
from neo4j_graphrag_ext.llm.client import Model
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Stop, each
from neo4j_graphrag_ext.results.usage import StageUsage

logger = logging.getLogger(__name__)

_STAGE = "Embedding passages"
_MOST_BATCH_TOKENS = 200_000  # OpenAI takes 300,000 by its own count
_MOST_INDEXED_DIMENSIONS = 4096
_MOST_SCANNED = 2000  # a scan of so few is exact and quick, and spares an index for each tenant
_SHORTEST_TEXT = 200  # characters; a refusal of so few is not about length
_MOST_FAILURES_WITH_NO_SUCCESS = 5


@dataclass
class Batch:
    texts: dict[str, str] = field(default_factory=dict)
    """By passage id."""
    tokens: int = 0


@dataclass
class Embedding:
    model: str
    vector_property: str
    passages: int
    missing: int = 0
    batches: list[Batch] = field(default_factory=list)
    failures: int = 0

    def estimate(self) -> StageUsage:
        tokens = sum(batch.tokens for batch in self.batches)
        return StageUsage(calls=len(self.batches), prompt_tokens=tokens)


def vector_model_for(request: RefreshRequest, state: IndexState) -> str:
    if not request.has_model:  # it can add no vectors, and must not discard paid ones
        return state.vector_model
    chosen = request.recipe.embedding_model or state.vector_model
    return request.services.endpoint.embedding_model(chosen)


def find_embedding(
    request: RefreshRequest,
    state: IndexState,
    model: str,
    passages: list[Passage],
    stored: Mapping[str, StoredPassage],
) -> Embedding:
    embedding = Embedding(model, vectors.vector_property_of(state.name, model), len(passages))
    bare = [p for p in passages if model and not (p.id in stored and stored[p.id].has_vector)]
    embedding.missing = len(bare)
    services, batches = request.services, embedding.batches
    for passage in bare if request.has_model else ():
        tokens = services.counter.count(passage.text)
        last = batches[-1] if batches else None
        is_full = last and len(last.texts) == services.settings.embedding_batch
        if not last or is_full or last.tokens + tokens > _MOST_BATCH_TOKENS:
            batches.append(last := Batch())
        last.texts[passage.id] = passage.text
        last.tokens += tokens
    return embedding


@dataclass
class Embedder:
    request: RefreshRequest
    lease: Lease
    embedding: Embedding
    meter: Meter
    _lengths: set[int] = field(default_factory=set)

    def embed(self, stop: Stop, model: Model) -> None:
        """The old model's vectors answer until the new one has all of its own."""
        embedding, lease = self.embedding, self.lease
        if embedding.batches:
            properties = {*lease.state.vector_properties, embedding.vector_property}
            lease.update(vector_properties=sorted(properties))
            self._lengths |= {self._dimensions()} - {0}
        self.request.progress.expect(_STAGE, sum(len(batch.texts) for batch in embedding.batches))
        threads = self.request.services.settings.concurrency
        try:
            each(lambda batch: self._embed(model, batch), embedding.batches, threads, stop)
        except ModelError:
            if self._lengths and not lease.state.vector_model:
                self.switch()
            raise
        self.switch()

    def switch(self) -> None:
        """Search by these vectors, and remove any others."""
        embedding, lease = self.embedding, self.lease
        state, own = lease.state, embedding.vector_property
        is_large = state.tenant is None or embedding.passages > _MOST_SCANNED
        is_indexed = state.vector_indexed and state.vector_property == own
        if own and is_large and not is_indexed:
            dimensions = self._dimensions()
            if is_indexed := 0 < dimensions <= _MOST_INDEXED_DIMENSIONS:
                ensure_vector_index(lease.database, own, dimensions)
        if (own, is_indexed) != (state.vector_property, state.vector_indexed):
            lease.update(
                vector_model=embedding.model, vector_property=own, vector_indexed=is_indexed
            )
        if others := set(state.vector_properties) - {own}:
            for vector_property in others:
                vectors.remove_vectors(lease, vector_property)
            lease.update(vector_properties=[own] if own else [])

    def _dimensions(self) -> int:
        lease = self.lease
        return vectors.vector_dimensions(
            lease.database, lease.index, self.embedding.vector_property
        )

    def _embed(self, model: Model, batch: Batch) -> None:
        embedding, texts = self.embedding, batch.texts
        try:
            found = model.embed(embedding.model, list(texts.values()), batch.tokens, self.meter)
        except UnusableReplyError as error:
            for half in self._halves(batch, error):
                self._embed(model, half)
            return
        self._lengths.update(map(len, found))
        if len(self._lengths) > 1:
            raise ModelError(
                f"{embedding.model} now gives vectors of another length, so it is not the model "
                "that made the stored ones. Refresh once with `embedding_model` set to `none`, "
                "then set it again."
            )
        by_id = dict(zip(texts, found, strict=True))
        vectors.save_vectors(self.lease, embedding.vector_property, by_id)
        embedding.missing -= len(texts)
        self.request.progress.advance(_STAGE, len(texts))

    def _halves(self, batch: Batch, error: UnusableReplyError) -> list[Batch]:
        """Of a batch, to find the text that is refused; of that text, the first."""
        items, tokens = list(batch.texts.items()), batch.tokens // 2 + 1
        if middle := len(items) // 2:
            return [Batch(dict(items[:middle]), tokens), Batch(dict(items[middle:]), tokens)]
        [(id, text)] = items
        if len(text) > _SHORTEST_TEXT:
            return [Batch({id: text[: len(text) // 2]}, tokens)]
        logger.warning("%s gets no vector, and is found by text. %s", id, error)
        self.embedding.failures += 1
        if self.embedding.failures > _MOST_FAILURES_WITH_NO_SUCCESS and not self._lengths:
            raise ModelOutageError(
                f"{self.embedding.model} embeds nothing, so records are found by text alone. "
                "Check `embedding_model`.",
                str(error),
            )
        return []
