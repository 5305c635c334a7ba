"""Installing without a network."""

import typer

app = typer.Typer()
