# A cluster of network namespaces on a bridge, its faults, and ranks started by variables alone.
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with the tests

HOSTS=6
# Slow enough that the wire sets the speed, and not the CPUs that the ranks share.
WIRE_MBIT=16

is_ready() {
    [[ $(<"/proc/$1/comm") == sleep ]]
}

# on HOST COMMAND...: HOST is a number, or $HOSTS for the switch.
on() {
    nsenter --preserve-credentials -t "${holders[$1]}" -U -n -m -u "${@:2}"
}

address_of() {
    echo "192.0.2.$(($1 + 1))"
}

bucket() {
    echo "tbf rate ${1}mbit burst 4kb latency 2s"
}

wire_is_up() {
    [[ $(on "$1" cat /sys/class/net/wire/operstate) == up ]]
}

add_host() {
    spawn nsenter --preserve-credentials -t "${holders[HOSTS]}" -U -n -m unshare -nmu sleep 300
    holders[$1]=$SPAWNED_PID
    wait_until 10 is_ready "$SPAWNED_PID"
    on "$HOSTS" ip -batch - <<<"link add port$1 type veth peer name wire netns $SPAWNED_PID
        link set port$1 master bridge0 up"
    # UCX looks for interfaces in sysfs, which shows those of the network that mounted it.
    on "$1" sh -ec "hostname n$1; mount -t sysfs sysfs /sys; ip link set lo up
        ip address add $(address_of "$1")/24 dev wire; ip link set wire up
        tc qdisc add dev wire root $(bucket "$WIRE_MBIT")"
}

# Makes the hosts n0 to n5. They go when teardown ends the processes that hold them.
make_cluster() {
    local host
    unshare -rnmu sh -ec 'ip link add bridge0 type bridge; ip link add wire type veth
        tc qdisc add dev wire root tbf rate 1mbit burst 4kb latency 1s
        mount -t sysfs sysfs /sys; nft add table inet trial' ||
        lane_is_missing "network namespaces with a bridge, veth, tbf and nftables are not available"
    holders=()
    spawn unshare -rnmu sleep 300
    holders[HOSTS]=$SPAWNED_PID
    wait_until 10 is_ready "$SPAWNED_PID"
    on "$HOSTS" ip link add bridge0 up type bridge
    for ((host = 0; host < HOSTS; host++)); do
        add_host "$host"
    done
    for ((host = 0; host < HOSTS; host++)); do
        wait_until 10 wire_is_up "$host"
    done
}

# slow_host HOST MBIT: in both directions.
slow_host() {
    on "$1" tc -batch - <<<"qdisc replace dev wire root $(bucket "$2")"
    on "$HOSTS" tc -batch - <<<"qdisc replace dev port$1 root $(bucket "$2")"
}

# slow_link FROM TO MBIT: in that direction only. What no filter picks passes unshaped.
slow_link() {
    on "$HOSTS" tc -batch - <<<"qdisc add dev port$2 root handle 1: htb
        class add dev port$2 parent 1: classid 1:1 htb rate ${3}mbit quantum 1514
        filter add dev port$2 parent 1: protocol ip u32 match ip src $(address_of "$1") flowid 1:1"
}

# cut_link HOST HOST: packets vanish without an answer.
cut_link() {
    on "$1" nft -f - <<<"table inet cut {
        chain input { type filter hook input priority 0; ip saddr $(address_of "$2") drop; }
    }"
}

# start_rank RANK SIZE COMMAND...: its process id goes into `ranks`, its output into rank.RANK.*.
start_rank() {
    RANK=$1 WORLD_SIZE=$2 spawn "${@:3}" \
        >"$BATS_TEST_TMPDIR/rank.$1.out" 2>"$BATS_TEST_TMPDIR/rank.$1.err"
    ranks[$1]=$SPAWNED_PID
}

# start_on_hosts ARG...: perftest accept, with one rank on each host.
start_on_hosts() {
    local host
    for ((host = 0; host < HOSTS; host++)); do
        UCX_TLS=tcp UCX_NET_DEVICES=wire PERFTEST_TOKEN=cluster start_rank "$host" "$HOSTS" \
            nsenter --preserve-credentials -t "${holders[host]}" -U -n -m -u \
            "$PERFTEST" accept --rendezvous "$(address_of 0)" --json "$RECORDS" "$@"
    done
}

# ranks_exit STATUS RANK...: sets output and stderr to those of the first.
ranks_exit() {
    local rank status
    for rank in "${@:2}"; do
        status=0
        wait_until 100 has_ended "${ranks[rank]}"
        wait "${ranks[rank]}" || status=$?
        cat "$BATS_TEST_TMPDIR/rank.$rank".{out,err}
        same "rank $rank: $status" "rank $rank: $1"
    done
    output=$(<"$BATS_TEST_TMPDIR/rank.$2.out")
    stderr=$(<"$BATS_TEST_TMPDIR/rank.$2.err")
}

# blamed HOSTS RANKS LINKS: the verdict in $RECORDS names those, as JSON arrays, and nothing else.
blamed() {
    same "$(field 'select(.kind == "verdict") | .bad_hosts, .bad_ranks, .bad_links')" "$*"
}

# count_of CONDITION: how many records meet it.
count_of() {
    jq -s "map(select($1)) | length" "$RECORDS"
}

fits_schema() {
    /usr/bin/python3 -c '
import json, sys, jsonschema
validator = jsonschema.Draft7Validator(json.load(open(sys.argv[1])))
for line in open(sys.argv[2]):
    validator.validate(json.loads(line))' "$TOP/docs/results.schema.json" "$RECORDS"
}
