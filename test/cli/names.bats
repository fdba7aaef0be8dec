#!/usr/bin/env bats
# Host names that do not resolve yet, or only to IPv6. The hosts have no name server.
# shellcheck disable=SC2154,SC2034 # bats and the helpers share output, stderr, ranks and HOSTS

load helpers
load cases
load cluster

ACCEPT=(accept -m host -s 4k --duration 2ms "${ANY_SPEED[@]}" --soak 0 --rendezvous head)

setup() {
    local host
    cd "$BATS_TEST_TMPDIR" || return
    HOSTS=2
    make_cluster
    echo 'hosts: files' >nsswitch.conf
    echo '127.0.0.1 localhost' >hosts
    for host in 0 1; do
        on "$host" mount --bind "$PWD/hosts" /etc/hosts
        on "$host" mount --bind "$PWD/nsswitch.conf" /etc/nsswitch.conf
    done
}

only_ipv6() {
    local host
    for host in 0 1; do
        on "$host" ip -4 address flush dev wire
        on "$host" ip address add "2001:db8::$((host + 1))/64" dev wire nodad ||
            lane_is_missing "IPv6 is not available"
    done
}

# start RANK SIZE HOST ARG...
start() {
    UCX_TLS=tcp UCX_NET_DEVICES=wire start_rank "$1" "$2" \
        nsenter --preserve-credentials -t "${holders[$3]}" -U -n -m -u "$PERFTEST" "${@:4}"
}

# name_appears ADDRESS: once rank 1 has looked for it in vain.
name_appears() {
    wait_until 10 grep -q "trying again" rank.1.err
    echo "$1 head" >>hosts
}

@test "a client waits for its server's name" {
    start 0 2 0 --bind "$(address_of 0)"
    start 1 2 1 head -t tag_lat -n 10 -w 0
    name_appears "$(address_of 0)"
    ranks_exit 0 0 1
}

@test "a name that never appears is given up at --connect-timeout, or at a signal" {
    start 1 2 1 --rendezvous head -t tag_lat --connect-timeout 1.5
    ranks_exit 4 1
    says "after trying for 1.5 s: cannot find an address for 'head'"
    start 1 2 1 --rendezvous head -t tag_lat --connect-timeout 600
    wait_until 10 grep -q "trying again" rank.1.err
    kill "${ranks[1]}"
    ranks_exit 143 1
}

@test "ranks wait for the rendezvous host's name" {
    start 0 2 0 "${ACCEPT[@]}"
    start 1 2 1 "${ACCEPT[@]}"
    name_appears "$(address_of 0)"
    ranks_exit 0 0 1
}

@test "a pair meets at a host that has only an IPv6 address, with or without -6" {
    only_ipv6
    echo '2001:db8::1 head' >>hosts
    for option in -f -6; do
        start 0 2 0 --rendezvous head -t tag_lat -n 10 -w 0 "$option"
        start 1 2 1 --rendezvous head -t tag_lat -n 10 -w 0 "$option" --json "$RECORDS"
        ranks_exit 0 0 1
        all_verified 1
    done
}

@test "accept meets at such a host, even if its name comes late" {
    only_ipv6
    for rank in 0 1 2 3; do
        start "$rank" 4 $((rank % 2)) "${ACCEPT[@]}"
    done
    name_appears 2001:db8::1
    ranks_exit 0 0 1 2 3
    contains "$output" "12 of 12 links measured"
}
