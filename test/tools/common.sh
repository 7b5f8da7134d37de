# shellcheck shell=bash
# What the scripts of this folder share. Source it.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
export top

# Resolved now, because the private server's own pg_config comes first in PATH later.
PG_CONFIG=${PG_CONFIG:-pg_config}
PG_CONFIG=$(command -v "$PG_CONFIG" || echo "$PG_CONFIG")
export PG_CONFIG

# The clusters' owner may be another user, who must be able to read what is staged for it.
umask 022

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Prints the comment that opens the running script, and fails.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
    exit 2
}

server_major() {
    "$PG_CONFIG" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'
}

# Prints this user's directory for servers, clusters and cached data. Its name is predictable, so
# one that somebody else made is refused.
private_directory() {
    local directory=${APPEND_DELTA_TMP:-/var/tmp/append_delta-$EUID}
    mkdir -p "$directory"
    [[ -O $directory && ! -L $directory ]] || die "$directory belongs to another user"
    echo "$directory"
}
