# shellcheck shell=bash
# Sourced by the scripts beside it, so that each works on a machine that has only Node.
# It moves to the repository's root and puts the repository's tools on PATH. Its messages go to stderr.

ROOT="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
TOOLS="$ROOT/.drover/tools"
PNPM_VERSION=10.34.10 # 11 needs Node 22

cd "$ROOT" || exit
export PATH="$ROOT/node_modules/.bin:$PATH:$TOOLS/redis-server/bin:$TOOLS/docker-compose/bin"

say() { echo "==> $*" >&2; }
has() { command -v "$1" >/dev/null; }
give_up() {
  echo "$*" >&2
  exit 1
}

install_dependencies() {
  has node || give_up 'Drover needs Node.js 20.19 or later, and there is no node on PATH.'
  node -e 'const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit(major > 20 || (major === 20 && minor >= 19) ? 0 : 1)' ||
    give_up "Drover needs Node.js 20.19 or later, and this is $(node --version)."

  say 'Installing dependencies'
  # No dependency needs its install script, and ours would build.
  npx --yes "pnpm@$PNPM_VERSION" install --frozen-lockfile --ignore-scripts --loglevel=error \
    --config.confirm-modules-purge=false >&2 || give_up 'The dependencies could not be installed.'
}

install_and_build() {
  install_dependencies
  say 'Building'
  node scripts/build.mjs >&2 || give_up 'The build failed.'
}

ensure_redis() {
  if [ -n "${DROVER_REDIS_SERVER:-}" ] || has redis-server || has valkey-server; then return; fi

  local missing='There is no redis-server or valkey-server on PATH.'
  if has apt-get && can_be_root; then
    say "$missing Installing redis-server with apt."
    apt_install redis-server
  elif has brew; then
    say "$missing Installing redis with Homebrew."
    brew install redis >&2
  elif find_conda >/dev/null; then
    say "$missing Installing redis-server from conda-forge into $TOOLS."
    conda_install redis-server
  fi
  has redis-server ||
    give_up "$missing It could not be installed with apt, brew or conda. Install one, or set DROVER_REDIS_SERVER to its path."
}

can_be_root() { [ "$(id -u)" = 0 ] || has sudo; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# Debian starts a package's service as it installs it, unless policy-rc.d says no. We want only the programs.
apt_install() (
  policy=/usr/sbin/policy-rc.d
  if [ ! -e "$policy" ]; then
    trap 'as_root rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
    as_root chmod +x "$policy"
  fi
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" >&2
)

find_conda() { command -v micromamba || command -v mamba || command -v conda; }

conda_install() {
  "$(find_conda)" create --yes --quiet --prefix "$TOOLS/$1" --override-channels --channel conda-forge "$1" >&2
}
