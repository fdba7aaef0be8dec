# Judges made-up records of acceptance runs.
# shellcheck disable=SC2154 # the helpers set RECORDS

SEED=0

# make_up FILE HOSTS RANKS-EACH HOSTS-A-LEAF [CHANGE]: each file is a later run than the last.
make_up() {
    SEED=$((SEED + 1))
    jq -nc -L "$BATS_TEST_DIRNAME" "include \"made-up\"; run($2; $3; $4; $SEED; ${5:-.})" >"$1"
}

# judged STATUS FINDINGS DRAIN ARG...
judged() {
    exits "$1" accept --json "$RECORDS" --drain drain "${@:4}"
    same "$(field '.findings[].name')" "$2"
    same "$(paste -sd ' ' drain)" "$3"
}
