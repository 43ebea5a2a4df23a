"""Hydra groups: one YAML file per part."""
