- id: bccheck
  name: bccheck
  description: Stops commits and pushes that break an operator's schema.
  entry: bccheck check --staged
  language: python
  # bccheck reads the index itself, and a deleted source file must not skip it.
  pass_filenames: false
  always_run: true
  # Otherwise pre-commit hides the warnings of a run that passes.
  verbose: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
