"""Having a model read a project's transcripts."""
