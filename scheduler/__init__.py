"""What starts a run when nobody is talking. Nothing does yet: the package holds its place in the layers."""
