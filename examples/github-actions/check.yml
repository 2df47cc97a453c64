# Comments on a pull request with what its plan would do, and fails if a broker would refuse it.
name: Check
on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  check:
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
      - name: Check the plan
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          status=0
          pontoon check --format markdown -- -lock=false >comment.md || status=$?
          if [ "$status" != 1 ]; then
            gh pr comment "$PULL_REQUEST" --body-file comment.md --edit-last --create-if-none
          fi
          exit "$status"
