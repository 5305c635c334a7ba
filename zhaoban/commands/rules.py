"""Rules and their events."""

import typer

app = typer.Typer()
