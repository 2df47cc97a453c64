version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - modernize
    - nolintlint
    - revive
    - unconvert
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.ReadCloser).Close
    gocritic:
      disabled-checks: [appendAssign]
    # Imports point down: ways in and onward, engine, store, model, topic.
    depguard:
      rules:
        topic:
          files: ["**/internal/topic/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/pontoonmq/terraform-provider-pontoon/internal/parallel
            - github.com/pontoonmq/terraform-provider-pontoon/internal/substitution
            - github.com/pontoonmq/terraform-provider-pontoon/internal/topic
          deny:
            - { pkg: github.com/pontoonmq, desc: the model imports nothing above the two syntaxes }
            - { pkg: os, desc: the model does no I/O }
        store:
          files: ["**/broker/internal/store/**", "**/broker/internal/record/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store
            - github.com/pontoonmq/terraform-provider-pontoon/internal/model
            - github.com/pontoonmq/terraform-provider-pontoon/internal/parallel
          deny:
            - { pkg: github.com/pontoonmq, desc: the store imports only the model }
        engine:
          files: ["**/broker/internal/engine/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store$
            - github.com/pontoonmq/terraform-provider-pontoon/internal/model
            - github.com/pontoonmq/terraform-provider-pontoon/internal/parallel
            - github.com/pontoonmq/terraform-provider-pontoon/internal/topic
            - net/netip
          deny:
            - { pkg: github.com/pontoonmq, desc: the engine knows no protocol and no backend }
            - { pkg: net, desc: the engine knows no protocol }
        ways:
          files:
            - "**/broker/internal/admin/**"
            - "**/broker/internal/bridge/**"
            - "**/broker/internal/console/**"
            - "**/broker/internal/headers/**"
            - "**/broker/internal/jsonbody/**"
            - "**/broker/internal/mqtt/**"
            - "**/broker/internal/outbound/**"
            - "**/broker/internal/ports/**"
            - "**/broker/internal/rdp/**"
            - "**/broker/internal/rest/**"
            - "**/broker/internal/upload/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/headers
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/jsonbody
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/metrics
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/outbound
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/ports
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record
            - github.com/pontoonmq/terraform-provider-pontoon/broker/internal/upload
            - github.com/pontoonmq/terraform-provider-pontoon/internal/export
            - github.com/pontoonmq/terraform-provider-pontoon/internal/model
            - github.com/pontoonmq/terraform-provider-pontoon/internal/route
            - github.com/pontoonmq/terraform-provider-pontoon/internal/substitution
            - github.com/pontoonmq/terraform-provider-pontoon/internal/topic
          deny:
            - { pkg: github.com/pontoonmq, desc: ways in and onward go through the engine }
        provider:
          files: [$all, "!**/broker/**", "!**/internal/e2e/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/pontoonmq/terraform-provider-pontoon/broker, desc: the provider reaches a broker only over HTTP }
            - { pkg: github.com/pontoonmq/terraform-provider-pontoon/internal/e2e, desc: test helpers stay out of the product }
  exclusions:
    rules:
      - { linters: [errcheck], source: "^\\s*defer .*\\.Close\\(\\)$", path: _test\.go }

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/pontoonmq]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
