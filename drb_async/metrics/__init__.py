"""What is measured. Each folder holds its metrics from prompt to figure."""
