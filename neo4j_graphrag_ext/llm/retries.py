"""When one call is sent again, and when it is given up. The gate does the waiting."""

from collections.abc import Callable

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from neo4j_graphrag_ext.errors import ModelError, ModelOutageError, UnusableReplyError
from neo4j_graphrag_ext.llm.failures import Garbled, TransientFailure, Unsupported

_TRIES_WHEN_GARBLED = 3
_TRIES_WHEN_THROTTLED = 30


def insisting[Value](send: Callable[[], Value], tries: int, least_seconds: float) -> Value:
    """Give up after `tries` faults of the server, but not before `least_seconds`."""
    faults = 0

    def out_of_tries(state: RetryCallState) -> bool:
        nonlocal faults
        failure = state.outcome and state.outcome.exception()
        faults += isinstance(failure, TransientFailure) and failure.status != 429
        are_used = faults >= tries or state.attempt_number >= _TRIES_WHEN_THROTTLED
        return are_used and (state.seconds_since_start or 0) >= least_seconds

    delivered = Retrying(
        retry=retry_if_exception_type((TransientFailure, Unsupported)),
        stop=out_of_tries,
        reraise=True,
    )
    understood = Retrying(
        retry=retry_if_exception_type(Garbled),
        stop=stop_after_attempt(_TRIES_WHEN_GARBLED),
        reraise=True,
    )
    try:
        return understood(lambda: delivered(send))
    except TransientFailure as failure:
        raise outage(failure) from None
    except Unsupported as refusal:
        raise ModelError("The model server rejects our request.", refusal.detail) from None
    except Garbled as problem:
        raise UnusableReplyError(
            f"The model's reply was unusable {_TRIES_WHEN_GARBLED} times: {problem}."
        ) from None


def outage(failure: TransientFailure) -> ModelOutageError:
    wait = f" It asks us to wait {failure.retry_after:,.0f} s." if failure.retry_after else ""
    remedy = "Check OPENAI_BASE_URL and the server"
    if failure.status == 429:
        remedy = "Set `tokens_per_minute` or `requests_per_minute` to your account's limit"
    return ModelOutageError(
        f"The model server {failure.reason}, and we gave up trying.{wait} {remedy}, or raise "
        "`retry_seconds`, then run again.",
        failure.detail,
    )
