"""Having a model with web search, or the user's own agent, write the reports."""
