"""Named studies: one YAML file each."""
