# Turns red when a host has drifted. The runner must be able to reach the hosts.
# It needs two secrets: SSH_KEY, a private key that they accept, and SSH_KNOWN_HOSTS, their lines of known_hosts.
name: drift

on:
  schedule:
    - cron: '17 6 * * *'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      - run: go install github.com/sshplan/sshplan/cmd/plan@latest
      - name: Set up SSH
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
          SSH_KNOWN_HOSTS: ${{ secrets.SSH_KNOWN_HOSTS }}
        run: |
          umask 077
          mkdir -p ~/.ssh
          printf '%s\n' "$SSH_KEY" >~/.ssh/id_ed25519
          printf '%s\n' "$SSH_KNOWN_HOSTS" >~/.ssh/known_hosts
      - run: sh ci/drift.sh
      - name: Say what has drifted
        if: failure()
        run: plan jobs last --out markdown >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: drift, path: drift.xml}
