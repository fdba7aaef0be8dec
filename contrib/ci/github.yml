# Judges each pull request against its base. Copy this to .github/workflows/performance.yml.
name: performance

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, whose first parent is the base

      - name: Compare with the base
        run: |
          status=0
          contrib/ci/gate HEAD^1 --budget 5m --threshold 10% || status=$?
          [ ! -f perf/verdict.md ] || cat perf/verdict.md >>"$GITHUB_STEP_SUMMARY"
          # A shared runner can be too noisy to decide. On your own, let that fail too.
          if [ "$status" = 5 ]; then
            echo "::warning::The performance comparison could not decide"
            status=0
          fi
          exit "$status"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: performance
          path: perf/
