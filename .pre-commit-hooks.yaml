- id: advpanel-review
  name: advpanel review
  description: Review the staged change with a panel of models.
  entry: advpanel review --staged
  language: python
  stages: [pre-commit]
  pass_filenames: false
  # Findings below the gate are shown too.
  verbose: true
  minimum_pre_commit_version: "3.2.0"
