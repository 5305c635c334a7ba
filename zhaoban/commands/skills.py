"""Making and trying a plugin."""

import typer

app = typer.Typer()
