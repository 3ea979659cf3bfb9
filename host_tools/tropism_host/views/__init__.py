"""What users see: the terminal, the monitor and the page, in one wording."""
