"""The entailment models behind the `local` judge."""
