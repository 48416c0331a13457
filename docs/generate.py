"""Writes settings.md and commands.md from the code. Run `python docs/generate.py`."""

import json
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from neo4j_graphrag_ext.errors import ExitStatus
from neo4j_graphrag_ext.interfaces.cli import cli
from neo4j_graphrag_ext.settings import Settings, variable_of

NOTICE = "<!-- Written by docs/generate.py. Change the code or that script, then run it. -->"

SETTINGS_LEAD = """\
# Settings

The first of these that has a value wins:

1. An option of the command, or an argument of `Settings(...)`.
2. An environment variable. An empty one counts as unset.
3. The same variable in `.env`, in the working directory.
4. `graphrag-ext.toml` in the working directory, or the file named by `--config` or
   `GRAPHRAG_EXT_CONFIG`.

```toml
language = "German"
budget = 12000
```

Keep passwords and keys in variables. `NEO4J_URL`, `NEO4J_USER` and `OPENAI_API_BASE` are read where
the names below are unset. A setting marked *Stored* is saved with the index, and later refreshes
use the saved value unless you set another. [Your graph](your-graph.md) describes `mapping`, and
[Docker](docker.md) the embedded server's own variables."""

# Each section starts at this setting and runs to the next section's.
SECTIONS = {
    "neo4j_uri": "Neo4j",
    "index": "The index",
    "openai_api_key": "Models",
    "prompt_tokens": "Limits and prices",
}
TYPES = {"string": "text", "boolean": "true or false", "array": "list", None: "table"}
BOUNDS = {"exclusiveMinimum": ">", "minimum": "≥", "maximum": "≤"}

COMMANDS_LEAD = """\
# Commands

Results go to stdout, and progress, warnings and errors to stderr. `-h` prints a command's help.
An option replaces the [setting](settings.md) of the same name."""


def table(heads: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    cells = ([str(cell).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def hours(interval: timedelta) -> str:
    return f"{interval / timedelta(hours=1):g}h"


def values_of(schema: dict[str, Any]) -> str:
    schema = schema | schema.get("anyOf", [{}])[0]
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"])
    bounds = [f"{sign} {schema[key]:,}" for key, sign in BOUNDS.items() if key in schema]
    kind = schema.get("type")
    return " ".join([TYPES.get(kind, kind), ", ".join(bounds)]).strip()


def settings_page() -> list[str]:
    schemas = Settings.model_json_schema(by_alias=False)["properties"]
    sections: list[tuple[str, list[list[str]]]] = []
    for name, field in Settings.model_fields.items():
        if name in SECTIONS:
            sections.append((SECTIONS[name], []))
        variable = "" if name == "mapping" else f"<br>`{variable_of(name)}`"
        default = "" if field.default is None else f"`{json.dumps(field.default, default=hours)}`"
        row = [f"`{name}`{variable}", values_of(schemas[name]), default, field.description]
        sections[-1][1].append(row)
    heads = ["Setting and variable", "Values", "Default", "Meaning"]
    return [SETTINGS_LEAD, *(f"## {title}\n\n{table(heads, rows)}" for title, rows in sections)]


def command_section(command: click.Command) -> str:
    context = click.Context(command, info_name=f"graphrag-ext {command.name}")
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    flags = (option for option in command.params if isinstance(option, click.Option))
    helps = filter(None, (option.get_help_record(context) for option in flags))
    options = table(["Option", "Meaning"], ([f"`{flag}`", text] for flag, text in helps))
    about = command.help or ""
    paragraphs = [" ".join(part.replace("\b", "").split()) for part in about.split("\n\n")]
    return "\n\n".join([f"## {command.name}", f"```text\n{usage}\n```", *paragraphs, options])


def commands_page() -> list[str]:
    commands = cli.commands.values()
    overview = [[f"[`{c.name}`](#{c.name})", c.get_short_help_str(200)] for c in commands]
    return [
        COMMANDS_LEAD,
        table(["Command", "What it does"], overview),
        *map(command_section, commands),
        "## Exit statuses",
        table(["Status", "Meaning"], ([status, status.meaning] for status in ExitStatus)),
    ]


def pages() -> dict[Path, str]:
    parts = {"settings.md": settings_page(), "commands.md": commands_page()}
    folder = Path(__file__).parent
    return {folder / name: "\n\n".join([NOTICE, *page]) + "\n" for name, page in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
