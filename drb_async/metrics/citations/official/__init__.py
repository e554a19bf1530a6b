"""FACT as the official harness does it: a model extracts, deduplicates and reads whole pages."""
