// The latest refreshes, with their outcomes and what they spent. Questions are not recorded.
// `cost` is null unless prices were set.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', most: 20};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (run:GraphRAGRun {index: i.name})
RETURN run.started_at AS started_at, run.outcome AS outcome, run.version AS version,
       run.seconds AS seconds, run.reports_written AS reports_written,
       run.reports_reused AS reports_reused, run.calls AS calls,
       run.prompt_tokens AS prompt_tokens, run.output_tokens AS output_tokens,
       run.embedding_tokens AS embedding_tokens, run.cost AS cost, run.error AS error
ORDER BY started_at DESC
LIMIT toInteger($most);
