#!/bin/sh
set -eu
[ "$1 $3" = "--config --" ]
: >"$ROCJITSU_RUNTIME_DIR/socket"
EMULATED_ARCH=$(tr -d '"' <"$2")
export EMULATED_ARCH
shift 3
exec "$@"
