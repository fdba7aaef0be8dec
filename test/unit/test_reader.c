/* The record reader on files that were cut at every byte, and the identity of what it reads. */
#include "unit.h"

#include "base/fields.h"
#include "base/log.h"
#include "base/text.h"
#include "base/textfile.h"
#include "options/settings.h"
#include "records/case_key.h"
#include "records/reader.h"

#include <stdlib.h>
#include <string.h>

#define HEAD "{\"format\":1,\"name\":\"a}{\\\"\\\\\","
#define TAIL ",\"spec\":{\"histogram\":{\"size\":8}},\"verified\":true}"
#define RECORD HEAD "\"histogram\":{\"counts\":[1,2],\"x\":{\"y\":\"}\"}}" TAIL

static bool collect(void *records, json_t *record, size_t line, struct error *error)
{
    (void)error;
    json_array_append_new(records, json_pack("[Oi]", record, (int)line));
    return true;
}

static void skimming_drops_only_the_histogram(void **state)
{
    struct error error;
    json_t *records = json_array();
    json_t *expected = json_loads("[[" RECORD ",3],[" HEAD "\"histogram\":{}" TAIL ",2]]", 0, NULL);
    (void)state;
    assert_true(reader_each_in_text("text", "\n\n" RECORD, collect, records, &error));
    assert_true(reader_skim_text("text", "[\n" RECORD "\n]", collect, records, &error));
    assert_true(json_equal(records, expected));
    json_decref(records);
    json_decref(expected);
}

static void append_member(char *text, size_t size, size_t key, size_t value)
{
    static const char *const keys[] = {"\"a\":",  "\"ab\":",      "\"spec\":", "\"b\" :\n",
                                       "\"c\": ", "\"\\u00e9\":", "\"a\": ",   "\"\\u0061\":",
                                       "\"\":",   "\"x\"",        "x:",        ""};
    static const char *const values[] = {
        "1", "12", "123", "0", "1.5", "1.50", "1.5e3", "-1", "-0", "0.1 ", " 7", "\"\"", "\"n1\"",
        "\"n12\"", "\"a,}\"", "\"\\\"\\n\"", "\"\xc3\xa9\x7f\"", "true", "false", "null", "{}",
        "{\"a\":[1]}", "{\"a\":[2]}", "[1,\"]\"]", "9223372036854775807", "12345678901.234567",
        /* From here on, none is valid. */
        "01", "1.", ".5", "1e999", "9223372036854775808", "0x1", "1 2", "+1", "", "tru", "1]",
        "[1}", "\"\xff\"", "\"\t\"", "\"\\u0000\"", "\"open", "{\"a\":1,\"a\":2}", "1\"a\""};
    bool valid = draw_below(100) > 0;
    text_append(text, size, ",%s%s", keys[valid ? key : draw_below(COUNT_OF(keys))],
                values[valid ? value % 26 : draw_below(COUNT_OF(values))]);
}

/* Notes what it sees, and then now and again does what a visitor may do with a record. */
static bool note_and_meddle(void *notes, json_t *record, size_t line, struct error *error)
{
    (void)error;
    size_t number = json_array_size(notes);
    json_t *kept = number % 5 == 2 ? json_incref(record) : json_deep_copy(record);
    json_array_append_new(notes, json_pack("[oi]", kept, (int)line));
    if (number % 10 == 4)
        json_object_del(record, "a");
    if (number % 10 == 8)
        json_object_set_new(record, "ab", json_string("changed"));
    return true;
}

static void skimming_gives_what_parsing_gives(void **state)
{
    size_t refused = 0, trials = 1500;
    (void)state;
    for (size_t trial = 0; trial < trials; trial++) {
        char text[4096] = "", *seen[2];
        size_t values[6] = {0}, left_out = 0;
        for (int record = 0; record < 12; record++) {
            values[draw_below(COUNT_OF(values))] = draw_below(1000);
            left_out = draw_below(4) ? left_out : draw_below(8);
            TEXT_APPEND(text, "{\"format\":1");
            for (size_t key = 0; key < COUNT_OF(values); key++)
                if (key != left_out)
                    append_member(text, sizeof text, key, values[key]);
            TEXT_APPEND(text, "%s}\n", draw_below(8) ? "" : " ");
        }
        struct error errors[2] = {0};
        for (int skims = 0; skims < 2; skims++) {
            json_t *notes = json_array();
            refused += !(skims ? reader_skim_text : reader_each_in_text)(
                "text", text, note_and_meddle, notes, &errors[skims]);
            seen[skims] = json_dumps(notes, 0);
            json_decref(notes);
        }
        assert_string_equal(seen[1], seen[0]);
        assert_string_equal(errors[1].text, errors[0].text);
        free(seen[0]);
        free(seen[1]);
    }
    assert_in_range(refused / 2, trials / 5, trials * 4 / 5);
}

static void a_cut_is_forgiven_only_at_the_end(void **state)
{
    (void)state;
    for (int length = 1; length < (int)strlen(RECORD); length++) {
        char text[4 * sizeof RECORD];
        struct error error;
        json_t *records = json_array();
        TEXT_FORMAT(text, "%s\n%.*s%s", RECORD, length, RECORD, length % 2 ? "\n" : "");
        assert_true(reader_skim_text("text", text, collect, records, &error));
        assert_int_equal(json_array_size(records), 1);

        TEXT_APPEND(text, "%s\n%s\n", RECORD, RECORD);
        assert_false(reader_skim_text("text", text, collect, records, &error));
        assert_int_equal(error.status, STATUS_USAGE);
        json_decref(records);
    }
}

static void the_end_of_a_piece_may_fall_anywhere(void **state)
{
    static const char records[] =
        "\r\n\xef\xbb\xbf[" RECORD ",\r\n" RECORD "]\r\n" RECORD "\r\n{\"for";
    static char text[TEXTFILE_PIECE + sizeof records];
    struct error error;
    json_t *expected = json_array(), *skimmed = json_array();
    (void)state;
    assert_true(reader_each_in_text("text", records, collect, expected, &error));
    assert_true(reader_skim_text("text", records, collect, skimmed, &error));
    assert_int_equal(json_array_size(expected), 3);
    for (int before = 0; before < (int)sizeof records; before++) {
        json_t *read = json_array();
        TEXT_FORMAT(text, "%*s%s", TEXTFILE_PIECE - before, "", records);
        assert_true(reader_each_in_text("text", text, collect, read, &error));
        assert_true(json_equal(read, expected));
        json_array_clear(read);
        assert_true(reader_skim_text("text", text, collect, read, &error));
        assert_true(json_equal(read, skimmed));
        json_decref(read);
    }
    json_decref(expected);
    json_decref(skimmed);
}

static void a_piece_may_end_inside_a_character(void **state)
{
    static uint16_t units[TEXTFILE_PIECE / 2 + 1] = {0xfeff};
    const size_t count = COUNT_OF(units);
    struct error error;
    (void)state;
    for (size_t i = 1; i < count; i++)
        units[i] = i == count - 2 ? 0xd83d : i == count - 1 ? 0xde00 : 'a';
    char *text = textfile_decode("text", units, sizeof units, &error);
    assert_non_null(text);
    assert_string_equal(text + count - 4, "a\xf0\x9f\x98\x80");
    free(text);
}

static void assert_identity(const json_t *spec, const char *expected)
{
    char *identity = case_key(spec);
    assert_string_equal(identity, expected);
    free(identity);
}

/* So a file from before an option existed matches one from after, whichever option it is. */
static void defaults_are_no_part_of_an_identity(void **state)
{
    static struct spec spec;
    (void)state;
    for (size_t i = 0; i < test_count; i++) {
        char expected[64];
        spec = *spec_defaults();
        spec.test = &tests[i];
        spec.window = spec_window(&spec);
        spec.header = spec_header_size(&spec);
        json_t *full = spec_to_json(&spec);
        json_t *bare = json_pack("{sssi}", "test", tests[i].name, "size", 8);
        TEXT_FORMAT(expected, "%s 8", tests[i].name);
        assert_identity(full, expected);
        assert_identity(bare, expected);
        json_decref(full);
        json_decref(bare);
    }
}

static void an_identity_is_what_was_measured(void **state)
{
    (void)state;
    json_t *spec = json_loads("{\"window\":4,\"size\":4096,\"test\":\"tag_bw\",\"probe\":true,"
                              "\"memory\":[\"rocm\",\"host\"],\"pieces\":[96,4000],\"gpu\":[0,1],"
                              "\"iterations\":7,\"warmup\":3,\"from_the_future\":1}",
                              0, NULL);
    assert_identity(spec, "tag_bw 4K memory=rocm,host probe window=4 pieces=96,4000");
    char *conditions = case_key_conditions(spec);
    assert_string_equal(conditions, "iterations=7 warmup=3 gpu=0,1");
    free(conditions);
    json_decref(spec);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(skimming_drops_only_the_histogram),
        cmocka_unit_test(skimming_gives_what_parsing_gives),
        cmocka_unit_test(a_cut_is_forgiven_only_at_the_end),
        cmocka_unit_test(the_end_of_a_piece_may_fall_anywhere),
        cmocka_unit_test(a_piece_may_end_inside_a_character),
        cmocka_unit_test(defaults_are_no_part_of_an_identity),
        cmocka_unit_test(an_identity_is_what_was_measured),
    };
    fields_init();
    log_set_quiet(true);
    return cmocka_run_group_tests(cases, NULL, NULL);
}
