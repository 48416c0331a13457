"""pydantic-settings' sources, taught what users' files are like.

Left alone, they read only UTF-8, so a file saved by Notepad or PowerShell fails or loses its first
line, and they pass over a misspelt variable or a line that is not NAME=value.
"""

import io
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import AliasChoices
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, DotEnvSettingsSource, TomlConfigSettingsSource

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.text import nearest, read_text

_PREFIX = "graphrag_ext_"
_SHARED = ("neo4j_", "openai_")  # variables that other programs read too have no prefix
_OTHER_SPELLINGS = {
    "neo4j_uri": ["neo4j_url"],
    "neo4j_username": ["neo4j_user"],
    # LangChain's and LlamaIndex's name. To ignore it would send their users' graphs to OpenAI.
    "openai_base_url": ["openai_api_base"],
}


def variable_of(setting: str) -> str:
    return (setting if setting.startswith(_SHARED) else _PREFIX + setting).upper()


def spellings_of(setting: str) -> AliasChoices:
    others = _OTHER_SPELLINGS.get(setting, [])
    return AliasChoices(_PREFIX + setting, variable_of(setting).lower(), *others)


class Variables(DotEnvSettingsSource):
    """`.env` and the environment as one source, so that the usual spelling wins from either."""

    def settings(self) -> list[str]:
        return [name.removeprefix(_PREFIX) for name in self()]

    def prepare_field_value(
        self, field_name: str, field: FieldInfo, value: Any, value_is_complex: bool
    ) -> Any:
        if value is None or field_name.endswith("password"):
            return value
        if field_name == "tenant_labels":
            return [label.strip() for label in value.rstrip(", ").split(",")]
        return value.strip()

    def _extract_field_info(self, *arguments: Any) -> list[tuple[str, str, bool]]:
        # A setting's bare name, such as MODEL or TIMEOUT, is another program's variable.
        spellings = super()._extract_field_info(*arguments)
        return [found for found in spellings if found[1].startswith((_PREFIX, *_SHARED))]

    def _load_env_vars(self) -> Mapping[str, str | None]:
        variables = {**super()._load_env_vars(), **self._parse_env_vars(os.environ)}
        known = self.settings_cls.model_fields
        for name in (name.removeprefix(_PREFIX) for name in variables if name.startswith(_PREFIX)):
            # Only near misses: platforms add variables of their own under a service's name.
            if name not in known and (meant := nearest(name, known, cutoff=0.8)):
                raise SettingsError(
                    f"{(_PREFIX + name).upper()} is not a setting. "
                    f"Did you mean {variable_of(meant)}?"
                )
        return variables

    def _read_env_file(self, file_path: Path) -> Mapping[str, str | None]:
        readable = []
        for binding in parse_stream(io.StringIO(read_text(file_path), newline=None)):
            line = binding.original.string.lower()
            is_powershell = line.lstrip().startswith("$env:")
            if not (binding.error or is_powershell or (binding.key and binding.value is None)):
                readable.append(binding.original.string)
            elif any(prefix in line for prefix in (_PREFIX, *_SHARED)):
                raise SettingsError(
                    f"Cannot read line {binding.original.line} of {file_path}. "
                    "Write it as NAME=value."
                )
        return self._parse_env_vars(dotenv_values(stream=io.StringIO("".join(readable))))


class SettingsFile(TomlConfigSettingsSource):
    def __init__(self, kind: type[BaseSettings], path: Path, is_required: bool) -> None:
        if is_required and not path.is_file():
            read_text(path)  # says why it cannot be read
        super().__init__(kind, path)

    def __call__(self) -> dict[str, Any]:
        # A mapping given as an argument replaces the file's. The library would blend the two.
        return {k: v for k, v in super().__call__().items() if k not in self.current_state}

    def _read_file(self, file_path: Any) -> dict[str, Any]:
        text = read_text(file_path)
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            if any(line.startswith(("NEO4J_", "OPENAI_")) for line in text.splitlines()):
                raise SettingsError(
                    f"{file_path} holds variables, as Aura's credentials file does. Save it as "
                    ".env in the working directory: a settings file is written in TOML."
                ) from None
            raise SettingsError(
                f"{file_path} is not valid TOML: {error}. Write name = value, with straight quotes "
                "around text, and retype anything pasted: it may hold curly quotes or no-break "
                "spaces."
            ) from None
