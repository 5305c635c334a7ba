"""The editor of workflows and rules: forms on one side, and the YAML that people write by hand on the other."""
