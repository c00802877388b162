"""Having a model read a project's episodes."""
