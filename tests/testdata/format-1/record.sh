#!/bin/sh
# Temporal's database names its workers after the host, so the recording gets a host name of its own.
cd "$(dirname "$0")/../../.." || exit
STEADY_TEST_RECORD=1 STEADY_TEST_STRICT=1 exec unshare --uts sh -c 'hostname example && go test -count 1 ./tests -run "^TestRecordFormat1$"'
