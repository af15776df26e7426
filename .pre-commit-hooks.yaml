# These check whole folders, not the staged files: an edit to an included file, or a
# deleted NAME.py, makes a spec stale that is itself unchanged. Name the folders in `args`.
- id: netgen-check
  name: netgen check
  description: Fails if a generated NAME.py is not what its NAME.yaml renders to.
  entry: netgen check
  args: [.]
  language: python
  pass_filenames: false
  always_run: true

- id: netgen-update
  name: netgen check --update
  description: Rewrites each generated NAME.py that is stale.
  entry: netgen check --update
  args: [.]
  language: python
  pass_filenames: false
  always_run: true
