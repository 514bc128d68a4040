version: "2"
run:
  build-tags: [services]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      # What is only read cannot lose data by a failed Close, and a failed message has nowhere to be reported.
      exclude-functions:
        - (io.ReadCloser).Close
        - (net.Conn).Close
        - (net.Listener).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # The public handles embed this for its methods, which only package opaque can call.
      - {linters: [unused], text: hidden is unused}
      # The first program that a user reads names all its parameters.
      - {path: examples/wordcount/main.go, text: unused-parameter}
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
