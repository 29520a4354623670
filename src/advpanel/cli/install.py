"""`advpanel install`."""

from pathlib import Path

import click


@click.command()
@click.argument("host", type=click.Choice(["claude", "codex", "gemini", "opencode"]))
@click.option("--uninstall", is_flag=True, help="Remove the skill and the server.")
@click.option("--max-cost", type=float, metavar="USD", help="Limit on each run. [default: 5]")
@click.option("--config", type=click.Path(path_type=Path), help="Have the server read this file.")
def install(host: str, uninstall: bool, max_cost: float | None, config: Path | None) -> None:
    """Set up the adversarial-panel skill and the MCP server in a coding agent."""
    from advpanel.hosts import setup
    from advpanel.report.plain import inert

    lines = setup.uninstall(host) if uninstall else setup.install(host, max_cost, config)
    for line in lines:
        click.echo(inert(line))
