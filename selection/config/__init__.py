"""Compose, validate and build."""
