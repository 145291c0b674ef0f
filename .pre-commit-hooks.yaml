- id: mdpsym-check
  name: mdpsym check
  description: Fail if TD can raise the error E on a model in [tool.mdpsym].
  entry: mdpsym check
  language: python
  # A change to a policy, the limits or the baseline bears on models that did not change.
  pass_filenames: false
  # pre-commit matches no pattern against a deleted file, and deleting a policy matters too.
  always_run: true
