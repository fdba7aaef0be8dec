# What the rdma*.bats files share. They run inside the guest, whose NICs are rxe0 and rxe1.
# shellcheck shell=bash disable=SC2034 # the variables are for the tests

# shellcheck source=test/cli/helpers.bash
source "${BASH_SOURCE[0]%/*}/helpers.bash"

# A process takes seconds to start under emulation, and far longer on a busy machine. Each look of a
# wait starts several, on the guest's only CPU.
PATIENCE=(--timeout 60)
PERFTEST_TIMEOUT=${PERFTEST_TIMEOUT:-300}
SERVER_SECONDS=120
POLL_SECONDS=0.5

MIB=$((1 << 20))
# A packet holds at most 4 KiB of payload.
PACKETS_PER_MIB=256

# For setup(). A file with a setup of its own must call this.
require_guest() {
    local reason
    if [[ -z ${PERFTEST_IN_GUEST:-} ]]; then
        reason=$("$TOP/test/lane" --prepare rdma 2>&1) &&
            reason="lane rdma: this file runs in the guest; start it with test/run"
        lane_is_missing "$reason"
        return
    fi
    export UCX_NET_DEVICES=rxe0:1
    cd "$BATS_TEST_TMPDIR" || return
}

setup() {
    require_guest
}

# At UCX's usual queue lengths, most of a short run goes into pinning receive buffers.
use_short_queues() {
    export UCX_{RC,UD}_VERBS_RX_QUEUE_LEN=128 UCX_{RC,UD}_VERBS_{RX,TX}_BUFS_GROW=160
}

# sent_packets NIC: since the guest booted.
sent_packets() {
    echo "$(<"/sys/class/infiniband/$1/ports/1/hw_counters/sent_pkts")"
}

# sent_bytes NIC: to the other NIC. What it loops back never reaches its interface.
sent_bytes() {
    echo "$(<"/sys/class/net/eth${1#rxe}/statistics/tx_bytes")"
}

# Notes the counters, for since_mark.
mark_counters() {
    local counter nic
    declare -gA marks
    for counter in sent_packets sent_bytes; do
        for nic in rxe0 rxe1; do
            marks[$counter.$nic]=$("$counter" "$nic")
        done
    done
}

# since_mark sent_packets|sent_bytes NIC -ge|-lt AMOUNT: fails unless the rise compares so.
since_mark() {
    local rise=$(($("$1" "$2") - ${marks[$1.$2]}))
    test "$rise" "$3" "$4" || {
        echo "$1 of $2 rose by $rise, expected $3 $4" >&2
        return 1
    }
}

# port_is NIC STATE
port_is() {
    [[ $(<"/sys/class/infiniband/$1/ports/1/state") == *": $2" ]]
}

# port_down NIC: as if its cable were pulled, so the other NIC's port goes down too.
port_down() {
    ip link set "eth${1#rxe}" down
    wait_until 30 port_is "$1" DOWN
}

# port_up NIC: a port is up only if both ends of the cable are.
port_up() {
    ip -batch - <<<$'link set eth0 up\nlink set eth1 up'
    wait_until 30 port_is "$1" ACTIVE
}

# start_rdma_server [ARG...]: as start_server, on rxe0.
start_rdma_server() {
    UCX_NET_DEVICES=rxe0:1 start_server "${PATIENCE[@]}" "$@"
}

# rdma_client [ARG...]: the client of that server, on rxe1.
rdma_client() {
    UCX_NET_DEVICES=rxe1:1 perftest 127.0.0.1 -p "$PORT" "${PATIENCE[@]}" "$@"
}

# The next test shares this boot, so it must find both ports up.
teardown() {
    end_spawned
    [[ -n ${PERFTEST_IN_GUEST:-} ]] || return 0
    port_is rxe0 ACTIVE || port_up rxe0
}
