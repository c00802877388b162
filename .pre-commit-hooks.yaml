- id: rotulus-check
  name: Check that the agents' context files are up to date
  description: Fails when the Rotulus block is stale, or a context file names a path, script or tool that is gone.
  entry: rotulus check
  language: python
  pass_filenames: false
  always_run: true
