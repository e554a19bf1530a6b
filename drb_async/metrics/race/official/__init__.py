"""RACE as the official harness does it: a model cleans the report, and its prompt scores it."""
