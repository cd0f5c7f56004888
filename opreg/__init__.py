"""opreg: every variant of an Ascend NPU operator, from one YAML file."""
