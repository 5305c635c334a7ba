"""Backups and logs."""

import typer

app = typer.Typer()
