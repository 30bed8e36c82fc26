#!/bin/sh
# Usage: test.sh compile|run TEST.pass.cpp
# Compiles one of libhipcxx's tests with nvcc, unless that is done, and then runs it if asked to.
set -eu
programs=$GFXBOARD_BUILD_DIR/programs
program=$programs/$(basename "$2" .cpp)

# The checkout's include/ is left out, so that the toolkit's headers are the ones tested.
if [ ! -x "$program" ]; then
    echo "Compiling $2"
    mkdir -p "$programs"
    nvcc -x cu -std="$STD" -arch="$GFXBOARD_ARCH" --extended-lambda -DCCCL_ENABLE_ASSERTIONS \
        -I"$GFXBOARD_SOURCE_DIR/test/support" -include "$GFXBOARD_SUITE_DIR/nvidia/harness.h" "$2" -o "$program"
fi
[ "$1" = compile ] || exec "$program"
