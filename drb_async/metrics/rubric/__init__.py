"""The rubric metric: a report against its task's checklist, criterion by criterion."""
