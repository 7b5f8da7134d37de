# shellcheck shell=bash
# A clone of the repository holds all that is needed to build, and its demo runs.
# shellcheck source=test/package/include/outside.sh
source test/package/include/outside.sh

git -c safe.directory='*' clone -q . "$outside/clone"
run_readme "$outside/clone"
ROWS=200000 make -s -C "$outside/clone" demo
