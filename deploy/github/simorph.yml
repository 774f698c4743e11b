# Copy to .github/workflows/. It tests each pull request against its base and keeps one comment.
name: Simorph

on: pull_request

permissions:
  contents: read
  pull-requests: write

# Two runs at once could both create the comment.
concurrency:
  group: simorph-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  diff:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          # The checkout is a merge of the pull request into its base, which is then HEAD^1.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the simulator and Simorph
        run: pip install -r requirements.txt
      - name: Test the change
        env:
          SUITE: suite.py
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
          # A fork's token cannot comment. Its report is in the job's summary.
          PULL: ${{ !github.event.pull_request.head.repo.fork && github.event.pull_request.number || '' }}
        run: simorph diff "$SUITE" --base 'HEAD^1' --budget 10m --markdown "$GITHUB_STEP_SUMMARY" ${PULL:+--comment "$PULL"}
      - name: Keep the store, from which failures replay
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: simorph-store
          path: .simorph
          include-hidden-files: true
