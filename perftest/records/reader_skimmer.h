/* Parses a record member by member, and only where its text differs from the record before it. */
#ifndef PERFTEST_RECORDS_READER_SKIMMER_H
#define PERFTEST_RECORDS_READER_SKIMMER_H

#include <jansson.h>

/* Start with a zeroed one. All but `shared` is about the last record. */
struct skimmer {
    json_t *record;
    char *text;
    size_t text_room;
    struct skimmed_member *members;
    size_t member_count, member_room;
    json_t *shared; /* parsed objects, by their text */
};

/* Reads the object that opens at `text`, and sets `end` after it. `limit` is the zero that ends the
 * text. Returns a new reference, or NULL if the object is cut off or not valid. */
json_t *skimmer_read(struct skimmer *skimmer, const char *text, const char *limit,
                     const char **end);
void skimmer_release(struct skimmer *skimmer);

#endif
