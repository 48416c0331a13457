// name: save
// Needs no lease: tokens were spent whether or not it still holds. Saves can arrive out of order.
MATCH (:GraphRAGIndex {id: $index_id})
MERGE (run:GraphRAGRun {id: $id})
SET run.serial = coalesce(run.serial, 0)
WITH run WHERE run.serial <= $serial
SET run += $properties, run.serial = $serial, run.updated_at = datetime.realtime()

// name: tidy
// Whoever holds the lease knows that other runs have ended. Spending is shown for 30 days.
MATCH (run:GraphRAGRun) WHERE run.id STARTS WITH $prefix AND run.id <> $id
FOREACH (_ IN CASE WHEN $leased AND run.outcome = 'running' THEN [1] ELSE [] END |
  SET run.outcome = 'killed')
WITH run ORDER BY run.started_at DESC SKIP $kept
WHERE run.updated_at < datetime() - duration('P30D')
   OR run.prompt_tokens + run.output_tokens + run.embedding_tokens = 0
DELETE run

// name: history
MATCH (i:GraphRAGIndex {id: $index_id})
MATCH (run:GraphRAGRun) WHERE run.id STARTS WITH $prefix
WITH run, run.outcome = 'running' AND NOT coalesce(i.lease_until > datetime(), false) AS is_dead
RETURN run {.*, outcome: CASE WHEN is_dead THEN 'killed' ELSE run.outcome END} AS run
ORDER BY run.started_at DESC LIMIT $most

// name: spent
MATCH (run:GraphRAGRun)
WHERE run.updated_at > datetime() - duration('PT24H') AND NOT run.id ENDS WITH $except
RETURN sum(run.prompt_tokens + run.output_tokens) AS report, sum(run.embedding_tokens) AS embedding

// name: by_day
MATCH (run:GraphRAGRun)
WHERE run.id STARTS WITH $prefix AND run.started_at > datetime() - duration('P30D')
  AND run.calls + run.embedding_calls > 0
WITH date(datetime({datetime: run.started_at, timezone: 'UTC'})) AS day, run
RETURN day, sum(run.calls) AS calls, sum(run.prompt_tokens) AS prompt_tokens,
       sum(run.output_tokens) AS output_tokens, sum(run.embedding_calls) AS embedding_calls,
       sum(run.embedding_tokens) AS embedding_tokens,
       CASE count(run.cost) WHEN 0 THEN null ELSE sum(run.cost) END AS cost
ORDER BY day DESC
