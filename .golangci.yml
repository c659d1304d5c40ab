version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - misspell
    - nilerr
    - unconvert
  settings:
    misspell:
      ignore-rules: [materialise]
  exclusions:
    presets: [std-error-handling]
    rules:
      # An embedded hidden.Box is reached through an interface, which the linter does not see.
      - linters: [unused]
        text: (field|type) (call|engineBox|editCount|governors) is unused
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
