packages:
  - packages/*
  - bench
  - test

allowBuilds:
  esbuild: false
  msgpackr-extract: false

# Tools live in test/, because every root devDependency slows an install from git.
# Hoisting lets the unit tests inside each package find them.
publicHoistPattern:
  - '@drover/*'
  - '@opentelemetry/*'
  - '@arethetypeswrong/cli'
  - fast-check
  - oxlint
  - oxlint-tsgolint
  - playwright-core
  - prettier
  - publint
  - vitest
