"""What happened: transcripts, git and the code as it is today."""
