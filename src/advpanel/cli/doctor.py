"""`advpanel doctor`: what this machine offers, and the panel that would sit."""

from pathlib import Path

import click


@click.command()
@click.option("-m", "--model", "seats", multiple=True, metavar="SEAT", help="Check this panel.")
@click.option("--thorough", is_flag=True, help="Check the panel of 3 or 4 seats.")
@click.option("--ping", is_flag=True, help="Send each seat one short prompt. This can cost money.")
@click.option("--config", type=click.Path(path_type=Path), help="Read settings from this file.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def doctor(
    seats: tuple[str, ...], thorough: bool, ping: bool, config: Path | None, form: str
) -> None:
    """Show what is available, the panel that would sit, and the fix for each problem."""
    import asyncio

    from advpanel.config import load_config
    from advpanel.doctor import describe, examine
    from advpanel.options import Options
    from advpanel.report.plain import inert_json

    options = Options(seats=seats, thorough=thorough)
    checkup = asyncio.run(examine(options, load_config(config), ping=ping))
    text = inert_json(checkup.model_dump(mode="json")) if form == "json" else describe(checkup)
    click.echo(text.rstrip("\n"))
    raise SystemExit(checkup.exit_code)
