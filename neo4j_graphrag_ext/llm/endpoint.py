"""Which server and models the settings name. Needs no network and no SDK."""

from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.settings import NO_EMBEDDINGS, Settings

if TYPE_CHECKING:
    from openai import OpenAI

DEFAULT_MODEL = "gpt-5.4-mini"
DEFAULT_EMBEDDING_MODEL = "text-embedding-3-small"
_OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Endpoint:
    settings: Settings
    client: OpenAI | None = None

    @property
    def url(self) -> str:
        if self.client:
            return str(getattr(self.client, "base_url", _OPENAI_URL))
        return (self.settings.openai_base_url or "").strip() or _OPENAI_URL

    @property
    def key(self) -> str:
        key = self.settings.openai_api_key
        return key.get_secret_value().strip() if key else ""

    @property
    def host(self) -> str:
        try:
            parts = urlsplit(self.url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return parts.hostname
        except ValueError:
            pass
        raise SettingsError(
            "OPENAI_BASE_URL is not a web address. Write it like http://localhost:11434/v1."
        )

    @property
    def is_openai(self) -> bool:
        return self.host == "api.openai.com" or self.host.endswith(".api.openai.com")

    @property
    def is_azure(self) -> bool:
        return self.host.endswith(".azure.com")

    @property
    def is_configured(self) -> bool:
        return bool(self.client or self.key or self.settings.openai_base_url)

    @property
    def report_model(self) -> str:
        return self._named(self.settings.model)

    @property
    def question_model(self) -> str:
        return self._named(self.settings.question_model or self.settings.model)

    def embedding_model(self, chosen: str) -> str:
        """The model for an index that stores `chosen`, or "" for none."""
        if chosen.lower() == NO_EMBEDDINGS:
            return ""
        return chosen or (DEFAULT_EMBEDDING_MODEL if self.is_openai else "")

    def require(self, model: str) -> None:
        """Fail before any work if a call to this model could not even be sent."""
        if self.client:
            return
        if (self.is_openai or self.is_azure) and not self.key:
            raise SettingsError(
                f"No key for {model}. Set OPENAI_API_KEY, or OPENAI_BASE_URL and "
                "GRAPHRAG_EXT_MODEL for another server, or pass --extractive to use no model."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise SettingsError("OPENAI_API_KEY holds characters that no key has. Paste it again.")

    def require_chosen(self, last_host: str) -> None:
        """A run that misses its settings must not send to OpenAI what went elsewhere before."""
        if not (self.client or self.settings.openai_base_url) and last_host not in ("", self.host):
            raise SettingsError(
                f"This index was written through {last_host}, and OPENAI_BASE_URL is not set, so "
                f"nothing was sent. Set it, to {_OPENAI_URL} if you mean OpenAI."
            )

    def _named(self, model: str | None) -> str:
        if model or self.is_openai:
            return model or DEFAULT_MODEL
        raise SettingsError(
            "With a server other than OpenAI, name its model in GRAPHRAG_EXT_MODEL."
        )
