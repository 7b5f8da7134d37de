# shellcheck shell=bash
# Gives a packaging test $outside, an empty directory away from the checkout, to unpack into.
set -euo pipefail

outside=$(mktemp -d)
trap '"$outside"/*/test/tools/cluster purge; rm -rf "$outside"' EXIT

# What is unpacked there is staged on a server of its own. It is built without optimization, which
# is several times faster and changes nothing that these tests look at.
unset CLUSTER_IS_STAGED ONLY
export MAKEFLAGS=OPTIMIZE=-O0

# Installs from a directory, and runs the README's examples.
run_readme() {
    ONLY=README "$1/test/tools/run-tests" docs
}
