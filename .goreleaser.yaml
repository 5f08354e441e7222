# goreleaser release --clean builds the archives of a tag into dist/; with --snapshot, those of any commit.
version: 2
project_name: steadyhands

before:
  hooks:
    # The runners that the release tag embeds, so that a release needs no Go.
    - go generate ./sandbox

builds:
  - &program
    id: steady
    main: ./cmd/steady
    binary: steady
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [release]
    ldflags:
      - -s -w -X github.com/steadyhands/steadyhands/internal/version.release=v{{ .Version }}
    # Of two builds, the one with the later file replaces the other's background server.
    mod_timestamp: "{{ .CommitTimestamp }}"
  # These two are for an outside Temporal service. A folder keeps their general names off a laptop's PATH.
  - <<: *program
    id: starter
    main: ./cmd/starter
    binary: service/starter
  - <<: *program
    id: worker
    main: ./cmd/worker
    binary: service/worker

archives:
  - formats: [tar.gz]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/*
      - examples/replay/*

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}-{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
