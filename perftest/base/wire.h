/* Structs as JSON objects, for the messages between processes. A table names each member once, so
 * no code spells a key, and a message that lacks a member or mistypes one is refused. */
#ifndef PERFTEST_BASE_WIRE_H
#define PERFTEST_BASE_WIRE_H

#include "base/error.h"

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

enum wire_type {
    WIRE_TYPE_FLAG,   /* bool */
    WIRE_TYPE_COUNT,  /* an unsigned integer or enum of 32 or 64 bits */
    WIRE_TYPE_TEXT,   /* an array of char */
    WIRE_TYPE_STRUCT, /* has a table of its own */
};

/* A table ends with WIRE_END. */
struct wire_member {
    const char *key;
    enum wire_type type;
    size_t offset, size; /* of the member, or of one item of a list */
    const struct wire_member *members;
    size_t capacity, count_offset; /* of a list: an array, and the size_t that counts its items */
};

#define WIRE_SIZE(type, member) sizeof(((type *)0)->member)
/* clang-format off */
#define WIRE_END {.key = NULL}
#define WIRE_MEMBER(type, member, kind, table) \
    {#member, kind, offsetof(type, member), WIRE_SIZE(type, member), table, 0, 0}
#define WIRE_LIST(type, member, count, kind, table) \
    {#member, kind, offsetof(type, member), WIRE_SIZE(type, member[0]), table, \
     COUNT_OF(((type *)0)->member), offsetof(type, count)}
/* clang-format on */
#define WIRE_FLAG(type, member) WIRE_MEMBER(type, member, WIRE_TYPE_FLAG, NULL)
#define WIRE_COUNT(type, member) WIRE_MEMBER(type, member, WIRE_TYPE_COUNT, NULL)
#define WIRE_TEXT(type, member) WIRE_MEMBER(type, member, WIRE_TYPE_TEXT, NULL)
#define WIRE_STRUCT(type, member, table) WIRE_MEMBER(type, member, WIRE_TYPE_STRUCT, table)

json_t *wire_encode(const struct wire_member *table, const void *source);
/* `object` may hold anything. On failure, `target` is partly filled but safe to read. */
bool wire_decode(const struct wire_member *table, const json_t *object, void *target,
                 struct error *error);

#endif
