"""Settings, from arguments, then the environment, then `.env`, then `graphrag-ext.toml`."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AliasGenerator,
    BaseModel,
    BeforeValidator,
    Field,
    Json,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, InitSettingsSource, SettingsConfigDict

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.mapping import Mapping, Names
from neo4j_graphrag_ext.intervals import as_interval
from neo4j_graphrag_ext.settings_sources import SettingsFile, Variables, spellings_of, variable_of
from neo4j_graphrag_ext.text import nearest

__all__ = ["CONFIG_FILE", "NO_EMBEDDINGS", "Settings", "explain", "named_config", "variable_of"]

CONFIG_FILE = Path("graphrag-ext.toml")
NO_EMBEDDINGS = "none"

Price = Annotated[float | None, Field(ge=0, allow_inf_nan=False)]
Limit = Annotated[int | None, Field(gt=0)]
Interval = Annotated[timedelta, BeforeValidator(as_interval), Field(ge=timedelta())]


class Settings(BaseSettings):
    """Pass `config=` to name another settings file."""

    model_config = SettingsConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        alias_generator=AliasGenerator(validation_alias=spellings_of),
        validate_by_name=True,
        loc_by_alias=False,
        env_file=".env",
        env_ignore_empty=True,
        dotenv_filtering="only_existing",
    )

    neo4j_uri: str = Field("bolt://localhost:7687", description="The server that has the graph.")
    neo4j_username: str = Field("neo4j", description="Its user.")
    neo4j_password: SecretStr | None = Field(None, description="That user's password.")
    neo4j_database: str | None = Field(None, description="Unset, the user's home database.")
    neo4j_retry_seconds: float = Field(
        45, ge=0, le=3600, description="How long to wait for a server or a leader that went away."
    )
    gds_uri: str | None = Field(
        None,
        description="Another server to cluster on, or `embedded`. It gets only numbers. On AuraDB "
        "it is `embedded` unless set.",
    )
    gds_username: str = Field("neo4j", description="The user of that server.")
    gds_password: SecretStr | None = Field(None, description="That user's password.")
    gds_database: str | None = Field(None, description="A database of that server.")
    embedded_heap: str = Field(
        "2g", pattern=r"^\d+[mMgG]$", description="The Java heap of the embedded server."
    )

    index: str | None = Field(
        None, min_length=1, description="The index to use. Unset, `default` or the only one."
    )
    tenant: str | None = Field(None, description="The tenant whose index to use.")
    shape: str | None = Field(None, description="A known shape, in place of detection. Stored.")
    mapping: Mapping | None = Field(None, description="Your own mapping. Stored.")
    tenant_property: str | None = Field(
        None, description="One index for each value of this entity property. Stored."
    )
    tenant_labels: Names | None = Field(
        None, description="One index for each of these entity labels. Stored."
    )
    excerpts: bool | None = Field(
        None, description="Quote source chunks for entities with no description. Stored."
    )
    member_links: bool | None = Field(
        None, description="Link each leaf to its entities. Off at first. Stored."
    )
    language: str | None = Field(
        None, max_length=60, description="The language of reports and answers. Stored."
    )
    instructions: str | None = Field(
        None, max_length=4000, description="Your domain and audience, for the model. Stored."
    )

    openai_api_key: SecretStr | None = Field(None, description="The model server's key.")
    openai_base_url: str | None = Field(None, description="A server other than OpenAI.")
    model: str | None = Field(
        None, description="Writes reports. On OpenAI it is `gpt-5.4-mini` unless set."
    )
    question_model: str | None = Field(None, description="Answers questions. Unset, `model`.")
    embedding_model: str | None = Field(
        None,
        description="Adds vector search; `none` turns it off. On OpenAI it is "
        "`text-embedding-3-small` unless set. Stored.",
    )
    extractive: bool = Field(False, description="Use labelled extracts and no model.")
    temperature: float | None = Field(None, ge=0, le=2, description="Sent only when set.")
    reasoning_effort: str | None = Field(None, description="Sent only when set.")
    max_output_tokens: Limit = Field(
        None, description="The limit on a reply. Unset, 4,000, raised for a model that needs more."
    )
    output_limit_field: Literal["max_tokens", "max_completion_tokens"] | None = Field(
        None, description="The request field for that limit. Unset, whichever the server takes."
    )
    extra_body: Json[dict[str, Any]] | dict[str, Any] | None = Field(
        None, description="Further fields for each chat request. In a variable, write JSON."
    )
    embedding_batch: int = Field(100, gt=0, le=2048, description="Passages per embedding call.")
    encoding: str = Field("o200k_base", description="A tiktoken encoding, or `estimate`.")

    prompt_tokens: int = Field(8000, ge=1000, description="The limit on one prompt, all included.")
    leaf_tokens: Limit = Field(
        None, description="The size of a new leaf's records. Unset, 4/5 of the prompt's room."
    )
    budget: int = Field(24000, gt=0, description="Prompt tokens per question, map and reduce.")
    question_prompt_tokens: int | None = Field(
        None,
        ge=1000,
        description="The limit on one prompt of a question. Unset, `prompt_tokens` where you have "
        "set that, and otherwise the budget.",
    )
    concurrency: int = Field(16, gt=0, le=512, description="Model calls in flight, at most.")
    requests_per_minute: Limit = Field(None, description="Paces each model's calls to this rate.")
    tokens_per_minute: Limit = Field(
        None, description="Paces each chat model, by prompt plus output limit."
    )
    timeout: float = Field(180, gt=0, le=86400, description="Seconds that a whole call may take.")
    query_timeout: float = Field(
        30, gt=0, le=3600, description="Seconds that one exact query may take in Neo4j."
    )
    retry_seconds: float = Field(
        120, ge=0, le=86400, description="Give up on a model server that fails for this long."
    )
    daily_token_cap: int = Field(
        5_000_000, ge=0, description="Tokens for all of a database's refreshes in any 24 hours."
    )
    daily_embedding_token_cap: int = Field(
        25_000_000, ge=0, description="The same, for embeddings."
    )
    daily_question_tokens: int = Field(
        2_000_000, ge=0, description="Tokens for questions to one `serve` or `mcp` in 24 hours."
    )
    serve_token: SecretStr | None = Field(None, description="The token that `serve` asks for.")
    input_price: Price = Field(None, description="Per million prompt tokens.")
    output_price: Price = Field(None, description="Per million output tokens.")
    question_input_price: Price = Field(None, description="The same for `question_model`.")
    question_output_price: Price = Field(None, description="The same for `question_model`.")
    embedding_price: Price = Field(None, description="Per million embedded tokens.")
    report_interval: Interval = Field(
        timedelta(hours=24), description="The least time between two paced updates of one report."
    )
    lease_seconds: float = Field(
        15, ge=1, le=3600, description="How long a dead refresh blocks the next."
    )

    def __init__(self, config: str | Path | None = None, **values: Any) -> None:
        kind, named = type(self), named_config(config)
        variables, file = Variables(kind), SettingsFile(kind, named or CONFIG_FILE, bool(named))
        try:
            sources = InitSettingsSource(kind, values), variables, file
            super().__init__(_build_sources=(sources, values))
        except ValidationError as error:
            origins = dict.fromkeys(file.toml_data, f" in {named or CONFIG_FILE}")
            origins |= {name: f" (from {variable_of(name)})" for name in variables.settings()}
            origins |= dict.fromkeys(values, "")
            raise SettingsError(explain(error, Settings, origins)) from None

    @field_validator("embedding_model")
    @classmethod
    def _empty_is_off(cls, model: str | None) -> str | None:
        return NO_EMBEDDINGS if model == "" else model

    @model_validator(mode="after")
    def _has_one_mapping(self) -> Self:
        if self.shape and self.mapping:
            raise ValueError("set `shape` or `mapping`, not both")
        return self


def named_config(config: str | Path | None) -> Path | None:
    named = config or Variables(Settings).env_vars.get("graphrag_ext_config")
    return Path(named) if named else None


def explain(error: ValidationError, model: type[BaseModel], origins: dict[str, str]) -> str:
    """Say what is wrong without repeating values, which may be secrets."""
    lines = []
    for problem in error.errors():
        place = problem["loc"]
        where = "".join(f"[{at + 1}]" if isinstance(at, int) else f".{at}" for at in place)[1:]
        subject = f"`{where}`{origins.get(str(place[0]), '')}" if place else "Settings"
        if problem["type"] != "extra_forbidden":
            lines.append(f"{subject}: {problem['msg'].removeprefix('Value error, ')}.")
        elif len(place) > 1 and place[-1] in model.model_fields:
            lines.append(f"{subject} is misplaced. Move it above the first [section].")
        else:
            meant = nearest(str(place[-1]), _fields_at(model, place[:-1]))
            remedy = f"Did you mean `{meant}`?" if meant else "Remove it."
            lines.append(f"{subject} is not a setting. {remedy}")
    return "\n".join(lines)


def _fields_at(model: Any, place: tuple[int | str, ...]) -> list[str]:
    for step in place:
        if isinstance(step, str):
            model = get_args(model.model_fields[step].annotation)[0]
    return list(model.model_fields)
