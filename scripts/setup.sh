# shellcheck shell=bash
# Sourced by the scripts beside it, so that each works on a machine that has only Node.
# It moves to the repository's root and puts the repository's tools on PATH. Its messages go to stderr.

ROOT="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
TOOLS="$ROOT/.drover/tools"
OLDEST_REDIS=7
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

# Whether the arguments ask only for help, and the tools that print it are there already.
can_just_help() { [[ " $* " == *" --help "* || " $* " == *" -h "* ]] && [ -d "$ROOT/node_modules/tsx" ]; }

install_and_build() {
  install_dependencies
  say 'Building'
  node scripts/build.mjs >&2 || give_up 'The build failed.'
}

ensure_redis() {
  if [ -n "${DROVER_REDIS_SERVER:-}" ] || choose_redis; then return; fi
  say "There is no redis-server or valkey-server of version $OLDEST_REDIS or later on PATH."

  # An old Redis may be in use, so the system's package is never upgraded. Each way that fails leaves it to the next.
  if ! has redis-server && has apt-get && can_be_root; then
    say 'Installing redis-server with apt'
    apt_install redis-server && choose_redis && return
  fi
  if ! has redis-server && has brew; then
    say 'Installing redis with Homebrew'
    brew install redis >&2 && choose_redis && return
  fi
  if find_conda >/dev/null; then
    say "Installing redis-server from conda-forge into $TOOLS"
    conda_install redis-server && choose_redis && return
  fi
  give_up "Redis $OLDEST_REDIS or later could not be installed with apt, brew or conda." \
    'Install it or Valkey, or set DROVER_REDIS_SERVER to its path.'
}

# Names the first server on PATH that is new enough. Some distributions still ship Redis 6.
choose_redis() {
  local program
  while read -r program; do
    if [[ $("$program" --version </dev/null) =~ v=([0-9]+) ]] && ((BASH_REMATCH[1] >= OLDEST_REDIS)); then
      export DROVER_REDIS_SERVER=$program
      return
    fi
  done < <(type -aP redis-server valkey-server)
  return 1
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

# Installs a package into a folder of its own under $TOOLS, by default one with its name.
conda_install() {
  local conda
  conda=$(find_conda) || give_up "$1 is missing, and there is no micromamba, mamba or conda to install it with."
  "$conda" create --yes --quiet --prefix "$TOOLS/${2:-$1}" --override-channels --channel conda-forge "$1" >&2
}

# Prints the path of a program of one major version, which it installs at first use: conda_program redis-server 8
# A third argument names a program that is not called as its package is.
conda_program() {
  local program="$TOOLS/$1-$2/bin/${3:-$1}"
  [ -x "$program" ] || conda_install "$1=$2" "$1-$2" || give_up "$1 $2 could not be installed."
  echo "$program"
}
