version: "2"
run:
  timeout: 10m
  build-tags: [vagrant, selinux, servers, long]
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports run downward: see docs/architecture.md.
    depguard:
      rules:
        foundations:
          list-mode: lax
          files: ["**/internal/{value,text,checksum,diag,signature}/**", "!$test"]
          allow:
            - github.com/sshplan/sshplan/internal/value
            - github.com/sshplan/sshplan/internal/text
            - github.com/sshplan/sshplan/internal/checksum
            - github.com/sshplan/sshplan/internal/diag
          deny:
            - {pkg: github.com/sshplan/sshplan, desc: the foundations import only each other}
        ssh:
          list-mode: lax
          files: ["**/sshexec/**", "!$test"]
          allow:
            - github.com/sshplan/sshplan/sshexec
            - github.com/sshplan/sshplan/internal/text
            - github.com/sshplan/sshplan/internal/checksum
          deny:
            - {pkg: github.com/sshplan/sshplan, desc: sshexec knows nothing of Salt}
        below-the-engine:
          list-mode: lax
          files: ["**/internal/{lang,decrypt,grains,result,secret,journal,output,project,builtin}/**", "**/{modules,inventory}/**", "!**/modules/internal/statetest/**", "!$test"]
          allow:
            - github.com/sshplan/sshplan/internal/engine/rollout
          deny:
            - {pkg: github.com/sshplan/sshplan/internal/engine, desc: this package is below the engine}
            - {pkg: github.com/sshplan/sshplan/internal/cli, desc: this package is below the engine}
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: github.com/sshplan/sshplan/internal/cli, desc: the engine prints nothing}
            - {pkg: github.com/sshplan/sshplan/internal/output, desc: the engine prints nothing}
        engine-parts:
          list-mode: lax
          files: ["**/internal/engine/{carry,probes,requisite,rollout,transport}/*", "!$test"]
          deny:
            - {pkg: github.com/sshplan/sshplan/internal/engine, desc: these import no other part of the engine}
        # record, job, session, call, staterun, fanout, steps and check each import the one before, so the compiler keeps their order.
    staticcheck:
      # Many messages are Salt's, which are sentences.
      checks: [all, -ST1005]
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
