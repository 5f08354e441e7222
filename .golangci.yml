version: "2"
run:
  build-tags: [bench, chaos, histories]
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, unconvert]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
