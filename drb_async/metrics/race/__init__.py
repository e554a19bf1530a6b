"""RACE: a report's quality beside a reference, criterion by criterion."""
