# Copy to .github/workflows/, and set the repository variable TFMIGRATE_URL to tfmigrate's git URL.
name: tfmigrate

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install tfmigrate
        env:
          TFMIGRATE_URL: ${{ vars.TFMIGRATE_URL }}
        run: pip install "git+$TFMIGRATE_URL"
      - name: Annotate distribution faults
        run: tfmigrate check . --format github
      - name: Fail on code that is not converted, or on an outdated keras_support
        if: ${{ !cancelled() }}
        run: tfmigrate convert . --check --format markdown >> "$GITHUB_STEP_SUMMARY"
