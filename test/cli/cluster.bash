# A cluster of network namespaces on a bridge, its faults, and ranks started by variables alone.
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with the tests

HOSTS=6
RANKS_A_HOST=1
# Slow enough that the wire sets the speed, and not the CPUs that the ranks share.
WIRE_MBIT=16

is_ready() {
    [[ $(<"/proc/$1/comm") == sleep ]]
}

# on HOST COMMAND...: HOST is a number, or $HOSTS for the switch.
on() {
    nsenter --preserve-credentials -t "${holders[$1]}" -U -n -m -u "${@:2}"
}

# address_of HOST [RAIL]
address_of() {
    echo "192.0.2.$((64 * ${2:-0} + $1 + 1))"
}

# bucket MBIT [BURST-KB]
bucket() {
    echo "tbf rate ${1}mbit burst ${2:-$((WIRE_MBIT / 4))}kb latency 2s"
}

# is_up HOST INTERFACE
is_up() {
    [[ $(on "$1" cat "/sys/class/net/$2/operstate") == up ]]
}

# plug HOST INTERFACE PORT BRIDGE ADDRESS
plug() {
    on "$HOSTS" ip -batch - <<<"link add $3 type veth peer name $2 netns ${holders[$1]}
        link set $3 master $4 up"
    on "$1" sh -ec "ip address add $5/26 dev $2; ip link set $2 up
        tc qdisc add dev $2 root $(bucket "$WIRE_MBIT")"
}

# add_host HOLDER NAME
add_host() {
    spawn nsenter --preserve-credentials -t "${holders[HOSTS]}" -U -n -m unshare -nmu sleep 900
    holders[$1]=$SPAWNED_PID
    wait_until 10 is_ready "$SPAWNED_PID"
    # UCX looks for interfaces in sysfs, which shows those of the network that mounted it.
    on "$1" sh -ec "hostname $2; mount -t sysfs sysfs /sys; ip link set lo up"
    plug "$1" wire "port$1" bridge0 "$(address_of "$1")"
}

# make_cluster [HOSTS]: n0, n1 and so on. They go when teardown ends the processes that hold them.
make_cluster() {
    local host
    HOSTS=${1:-$HOSTS}
    unshare -rnmu sh -ec 'ip link add bridge0 type bridge; ip link add wire type veth
        tc qdisc add dev wire root tbf rate 1mbit burst 4kb latency 1s
        mount -t sysfs sysfs /sys; nft add table inet trial' ||
        lane_is_missing "network namespaces with a bridge, veth, tbf and nftables are not available"
    holders=()
    spawn unshare -rnmu sleep 900
    holders[HOSTS]=$SPAWNED_PID
    wait_until 10 is_ready "$SPAWNED_PID"
    on "$HOSTS" ip link add bridge0 up type bridge
    for ((host = 0; host < HOSTS; host++)); do
        add_host "$host" "n$host"
    done
    for ((host = 0; host < HOSTS; host++)); do
        wait_until 10 is_up "$host" wire
    done
}

# make_leaves MBIT...: shares the hosts out in order among leaves with uplinks of these speeds, and
# describes them in the file $TOPOLOGY.
make_leaves() {
    local leaf=0 size=$((HOSTS / $#)) host mbit
    TOPOLOGY=$BATS_TEST_TMPDIR/topology.conf
    for mbit; do
        on "$HOSTS" ip -batch - <<<"link add leaf$leaf up type bridge
            link add uplink$leaf type veth peer name downlink$leaf
            link set uplink$leaf master leaf$leaf up
            link set downlink$leaf master bridge0 up"
        on "$HOSTS" tc -batch - <<<"qdisc add dev uplink$leaf root $(bucket "$mbit")
            qdisc add dev downlink$leaf root $(bucket "$mbit")"
        for ((host = leaf * size; host < (leaf + 1) * size; host++)); do
            on "$HOSTS" ip link set "port$host" master "leaf$leaf"
        done
        echo "SwitchName=leaf$leaf Nodes=n[$((leaf * size))-$((host - 1))]"
        leaf=$((leaf + 1))
    done >"$TOPOLOGY"
    echo "SwitchName=spine Switches=leaf[0-$((leaf - 1))]" >>"$TOPOLOGY"
}

# holder_of HOST PLACE
holder_of() {
    echo $(($1 + $2 * (HOSTS + 1)))
}

# Gives each host two ranks, with the NICs rail1 and rail2. Each rank has a namespace of its own, or
# the kernel would route between the rails. The ranks still meet over `wire`.
make_rails() {
    local host rail
    RANKS_A_HOST=2
    for ((host = 0; host < HOSTS; host++)); do
        add_host "$(holder_of "$host" 1)" "n$host"
    done
    for rail in 1 2; do
        on "$HOSTS" ip link add "bridge$rail" up type bridge
        for ((host = 0; host < HOSTS; host++)); do
            plug "$(holder_of "$host" $((rail - 1)))" "rail$rail" "port$host.$rail" "bridge$rail" \
                "$(address_of "$host" "$rail")"
        done
    done
    for ((host = 0; host < 2 * HOSTS; host++)); do
        wait_until 10 is_up "$(holder_of $((host / 2)) $((host % 2)))" "rail$((host % 2 + 1))"
    done
}

# slow_host HOST MBIT [RAIL]: in both directions.
slow_host() {
    local nic=wire
    [[ -z ${3:-} ]] || nic=rail$3
    on "$(holder_of "$1" $((${3:-1} - 1)))" tc -batch - <<<"qdisc replace dev $nic root $(bucket "$2")"
    on "$HOSTS" tc -batch - <<<"qdisc replace dev port$1${3:+.$3} root $(bucket "$2")"
}

# lose_packets HOST PERCENT: on its cable, in both directions.
lose_packets() {
    on "$HOSTS" nft -f - <<<"table netdev loss {
        chain out { type filter hook ingress device port$1 priority 0
            numgen random mod 100 < $2 drop; }
        chain in { type filter hook egress device port$1 priority 0
            numgen random mod 100 < $2 drop; }
    }"
}

# narrow_port HOST: its switch port stays at an MTU of 1500, and all else goes to 9000.
narrow_port() {
    local host
    for ((host = 0; host < HOSTS; host++)); do
        on "$host" sh -ec "ip link set wire mtu 9000 gso_max_segs 1
            tc qdisc replace dev wire root $(bucket "$WIRE_MBIT" 10)"
        ((host == $1)) || on "$HOSTS" ip link set "port$host" mtu 9000
    done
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

# start_on_host RANK ARG...: one rank of perftest accept.
start_on_host() {
    local holder
    holder=$(holder_of $(($1 / RANKS_A_HOST)) $(($1 % RANKS_A_HOST)))
    UCX_TLS=${UCX_TLS:-tcp} UCX_NET_DEVICES=wire PERFTEST_TOKEN=${PERFTEST_TOKEN-cluster} \
        start_rank "$1" $((HOSTS * RANKS_A_HOST)) \
        nsenter --preserve-credentials -t "${holders[holder]}" -U -n -m -u \
        "$PERFTEST" accept --rendezvous "$(address_of 0)" --json "$RECORDS" "${@:2}"
}

# start_on_hosts ARG...: all ranks.
start_on_hosts() {
    local rank
    for ((rank = 0; rank < HOSTS * RANKS_A_HOST; rank++)); do
        start_on_host "$rank" "$@"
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
