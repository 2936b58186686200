"""Typer's command classes, less the <bool> that its help asks for beside --help."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class _PlainHelp:
    def get_help_option(self, ctx: Any) -> Any:
        option = super().get_help_option(ctx)  # type: ignore[misc]
        option.metavar = ""
        return option


class Command(_PlainHelp, TyperCommand):
    pass


class Group(_PlainHelp, TyperGroup):
    pass
