version: "2"

run:
  build-tags: [long]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      # Imports only go down this list: cmd, resolvers, graph, service, dispatcher,
      # feed, db, internal. Each rule lists the project's packages that it may import.
      rules:
        resolvers:
          list-mode: lax
          files: ["${base-path}/resolvers/**"]
          allow:
            - github.com/hookline/hookline/resolvers
            - github.com/hookline/hookline/graph
            - github.com/hookline/hookline/service
            - github.com/hookline/hookline/feed
            - github.com/hookline/hookline/db
            - github.com/hookline/hookline/internal
          deny:
            - {pkg: github.com/hookline/hookline, desc: imports only go down the layers in docs/architecture.md}
        graph:
          list-mode: lax
          files: ["${base-path}/graph/**"]
          allow:
            - github.com/hookline/hookline/graph
            - github.com/hookline/hookline/service
            - github.com/hookline/hookline/db
            - github.com/hookline/hookline/internal
          deny:
            - {pkg: github.com/hookline/hookline, desc: imports only go down the layers in docs/architecture.md}
        service:
          list-mode: lax
          files: ["${base-path}/service/**"]
          allow:
            - github.com/hookline/hookline/service
            - github.com/hookline/hookline/feed
            - github.com/hookline/hookline/db
            - github.com/hookline/hookline/internal
          deny:
            - {pkg: github.com/hookline/hookline, desc: imports only go down the layers in docs/architecture.md}
            - {pkg: github.com/99designs/gqlgen, desc: GraphQL mapping belongs in resolvers}
        dispatcher:
          list-mode: lax
          files: ["${base-path}/dispatcher/**"]
          allow:
            - github.com/hookline/hookline/dispatcher
            - github.com/hookline/hookline/feed
            - github.com/hookline/hookline/db
            - github.com/hookline/hookline/internal
          deny:
            - {pkg: github.com/hookline/hookline, desc: imports only go down the layers in docs/architecture.md}
        scheduler:
          list-mode: lax
          files: ["${base-path}/dispatcher/scheduler/**"]
          allow:
            - github.com/hookline/hookline/internal
          deny:
            - {pkg: github.com/hookline/hookline, desc: the scheduler does no I/O}
            - {pkg: math/rand, desc: the scheduler is deterministic}
        feed:
          list-mode: lax
          files: ["${base-path}/feed/**"]
          allow:
            - github.com/hookline/hookline/feed
            - github.com/hookline/hookline/db
            - github.com/hookline/hookline/internal
          deny:
            - {pkg: github.com/hookline/hookline, desc: imports only go down the layers in docs/architecture.md}
        db:
          list-mode: lax
          files: ["${base-path}/db/**"]
          allow:
            - github.com/hookline/hookline/db
            - github.com/hookline/hookline/internal
          deny:
            - {pkg: github.com/hookline/hookline, desc: imports only go down the layers in docs/architecture.md}
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**"]
          allow:
            - github.com/hookline/hookline/internal
          deny:
            - {pkg: github.com/hookline/hookline, desc: imports only go down the layers in docs/architecture.md}
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback
        - (net/http.ResponseWriter).Write
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: early-return
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: var-declaration
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      - path: _test\.go
        linters: [bodyclose, errcheck]

formatters:
  enable: [gofmt, goimports]
  exclusions:
    paths: [node_modules]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
