# Builds the packages into dist/, and publishes nothing. CONTRIBUTING.md says what it needs:
#
#   goreleaser release --snapshot --clean
version: 2
project_name: thresh

env:
  - CGO_ENABLED=0

snapshot:
  # The wheels take theirs from python/src/thresh/_version.py. packaging/check compares the two.
  version_template: 0.1.0

before:
  hooks:
    - packaging/prepare

builds:
  - &build
    id: linux-amd64
    main: ./cmd/thresh
    targets: [linux_amd64]
    flags: [-trimpath]
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/cli.packageVersion={{ .Version }}"]
    hooks:
      post:
        - cmd: python3 -m hatchling build --target wheel --directory dist
          env: ["GOOS={{ .Os }}", "GOARCH={{ .Arch }}", "THRESH_PREBUILT={{ .Path }}"]
  - <<: *build
    id: others
    targets: [linux_arm64, darwin_amd64, darwin_arm64]
    skip: '{{ isEnvSet "ONLY_LINUX_AMD64" }}' # CI has no time for three more builds

archives:
  - formats: [tar.gz]
    name_template: "thresh_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    allow_different_binary_count: true
    files:
      - LICENSE
      - README.md
      - docs/*
      - examples
      - {src: build/THIRD_PARTY_NOTICES, strip_parent: true}
      - {src: build/completions/*, dst: completions, strip_parent: true}

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: |-
      MapReduce on more data than fits in memory
      Thresh filters, groups, joins, sorts and deduplicates text, CSV, JSON Lines
      and Parquet, or runs mappers and reducers written in any language.
    maintainer: The Thresh authors
    license: Apache-2.0
    section: utils
    priority: optional
    recommends: [ca-certificates]
    contents:
      - {src: build/completions/thresh.bash, dst: /usr/share/bash-completion/completions/thresh}
      - {src: build/completions/thresh.fish, dst: /usr/share/fish/vendor_completions.d/thresh.fish}
      - {src: build/completions/_thresh, dst: /usr/share/zsh/vendor-completions/_thresh}
      - {src: LICENSE, dst: /usr/share/doc/thresh/copyright}
      - {src: build/THIRD_PARTY_NOTICES, dst: /usr/share/doc/thresh/THIRD_PARTY_NOTICES}
      - {src: docs/*, dst: /usr/share/doc/thresh/docs/}
      - {src: examples, dst: /usr/share/doc/thresh/examples, type: tree}

checksum:
  name_template: SHA256SUMS
  extra_files:
    - glob: dist/*.whl

changelog:
  disable: true
release:
  disable: true
