"""The keyless citation judge: overlap, numbers and names, with an entailment model where it matters."""
