"""Schedules."""

import typer

app = typer.Typer()
