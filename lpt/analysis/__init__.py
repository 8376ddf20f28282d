"""What a run means: verdicts and their causes, diffs, numeric checks and fixes."""
