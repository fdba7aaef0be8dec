#!/usr/bin/env bats
# .ci/layers lets includes point down, and no other way.

load helpers

# check FILE HEADER: runs it on a tree with that one include.
check() {
    local tree=$BATS_TEST_TMPDIR/$RANDOM$RANDOM
    mkdir -p "$tree"/perftest/{base,cli,engine/ucp,judge,place,report,run,unheard}
    echo "#include $2" >"$tree/perftest/$1"
    timeout 20 "$TOP/.ci/layers" "$tree"
}

@test "layers: includes that point down pass" {
    check report/a.c '"judge/a.h"'
    check engine/ucp/a.c '<ucp/api/ucp.h>'
    check place/a.h '<hwloc.h>'
    check base/a.c '<sys/socket.h>'
}

@test "layers: any other is named by its line" {
    run -1 check judge/a.c '"report/a.h"'
    [[ $output == 'perftest/judge/a.c:1: judge/ may not include report'* ]]
    run -1 check cli/a.c '<engine/a.h>'
    run -1 check base/a.c '"../cli/a.h"'
    run -1 check run/a.h '<ucs/type/status.h>'
    run -1 check engine/a.c '<hwloc/linux.h>'
    run -1 check unheard/a.c '"base/a.h"'
}
