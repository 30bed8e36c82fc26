#!/bin/sh
# Usage: lit.sh CONFIG_FOLDER [OPTION...]
# Runs lit on the tests that $TESTS names, under the lit.cfg in CONFIG_FOLDER.
set -eu
config=$1
shift

cd "$TEST_ROOT"
case $TESTS in
all) set -- "$@" "$config" ;;
pipeline)
    # The tests have a folder of their own only in newer checkouts.
    for path in cuda/pipeline cuda/pipeline_*.pass.cpp; do
        [ ! -e "$path" ] || set -- "$@" "$config/$path"
    done
    ;;
*) set -- "$@" "$config/$TESTS" ;;
esac
exec lit "$@"
