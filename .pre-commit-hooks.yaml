- id: tfmigrate-check
  name: tfmigrate check
  description: Finds distribution faults, and what would block a conversion to Keras 3.
  entry: tfmigrate check
  language: python
  files: \.(py|ipynb)$
  require_serial: true # One run indexes the project once.
  verbose: true # Warnings do not fail the hook, and should still be seen.
