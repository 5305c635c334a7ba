"""What starts a run when nobody is talking: schedules and rules."""
