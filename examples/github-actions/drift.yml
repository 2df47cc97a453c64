# Fails each night on which the broker differs from the state, with the report as the run's summary.
name: Drift
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pontoon-prod
  cancel-in-progress: false

jobs:
  drift:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: environments/prod
    env:
      PONTOON_URL: ${{ vars.PONTOON_URL }}
      PONTOON_TOKEN: ${{ secrets.PONTOON_PLAN_TOKEN }} # pontoon token create ci --role plan
      TF_VAR_bridge_password: ${{ secrets.BRIDGE_PASSWORD }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false # the wrapper hides exit statuses and signals
      - name: Install Pontoon
        env:
          PONTOON_REPOSITORY: ${{ vars.PONTOON_REPOSITORY }}
        run: |
          git clone --depth 1 "$PONTOON_REPOSITORY" "$RUNNER_TEMP/pontoon"
          make -C "$RUNNER_TEMP/pontoon" install
      - run: terraform init -input=false
      - run: pontoon drift --format markdown >>"$GITHUB_STEP_SUMMARY"
