/* Perf maps against a plain array, and the demangler's limits. */
#include "daemon/code/elf/symbols.h"
#include "daemon/code/name/demangle.h"
#include "daemon/code/name/perf_map.h"
#include "tests/unit/unit.h"

#define SPACE 512

static void test_later_lines_win_however_the_text_is_cut(void **state)
{
    uint64_t seed = 1;
    unsigned owners[SPACE] = {0};
    AUTO_BUFFER struct buffer text = {0};
    for (unsigned line = 1; line <= 200; line++) {
        unsigned start = next_random(&seed) % (SPACE - 16);
        unsigned size = next_random(&seed) % 16;
        buffer_printf(&text, line % 2 ? "%x %x code %u\n" : "0x%016x 0x%X code %u\r\n", start, size,
                      line);
        for (unsigned i = 0; i < size; i++)
            owners[start + i] = line;
    }
    struct perf_map map = {0};
    for (size_t used = 0, written = 0; used < text.length;) {
        written += next_random(&seed) % 40;
        written = written < text.length ? written : text.length;
        used += perf_map_parse(&map, text.data + used, written - used, MIB);
    }
    for (unsigned address = 0; address < SPACE; address++) {
        uint64_t start = 0;
        AUTO_FREE char *expected = owners[address] ? xasprintf("code %u", owners[address]) : NULL;
        assert_string_equal(perf_map_find(&map, address, &start) ?: "none", expected ?: "none");
    }
    assert_int_equal(map.n_bad_lines, 0);
    perf_map_done(&map);
}

static void test_a_full_map_drops_the_old_name_too(void **state)
{
    static const char text[] = "10 8 a\n10 8 a name that is too long for the room that is left\n";
    struct perf_map map = {0};
    uint64_t start = 0;
    assert_int_equal(perf_map_parse(&map, text, strlen(text), 80), strlen(text));
    assert_null(perf_map_find(&map, 0x10, &start));
    assert_int_equal(map.n_dropped, 1);
    perf_map_done(&map);
}

static void test_demangling(void **state)
{
    static const char *const cases[][2] = {
        {"_ZN3foo3barEi.isra.0.cold", "foo::bar"},
        {"_ZNSt6vectorIiSaIiEE5clearEv@@GLIBCXX_3.4",
         "std::vector<int, std::allocator<int> >::clear"},
        {"_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.42", "core::ptr::drop_in_place"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"memcpy@GLIBC_2.2.5", "memcpy"},
        {"main.partition", "main.partition"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        AUTO_BUFFER struct buffer name = {0};
        demangle_append(cases[i][0], &name);
        assert_string_equal(buffer_string(&name), cases[i][1]);
    }
}

static void test_a_deeply_nested_name_is_survived(void **state)
{
    AUTO_BUFFER struct buffer symbol = {0};
    buffer_append_string(&symbol, "_Z1fI");
    while (symbol.length < MANGLED_NAME_MAX - 10)
        buffer_append_char(&symbol, 'P');
    buffer_append_string(&symbol, "iEvv");
    AUTO_BUFFER struct buffer name = {0};
    demangle_append(buffer_string(&symbol), &name);
    assert_int_equal(name.length, NAME_BYTES_MAX);
    assert_memory_equal(name.data, symbol.data, 16000);
}

/* Each parameter is a map from the one before it to the same, by back references. */
static void test_a_d_name_that_doubles_stays_mangled(void **state)
{
    AUTO_BUFFER struct buffer symbol = {0};
    buffer_append_string(&symbol, "_D1a1fFHAiAi");
    for (int i = 0; i < 60; i++) {
        AUTO_BUFFER struct buffer name = {0};
        buffer_append_string(&symbol, "HQgQiZv");
        if (i == 0 || i == 59) {
            demangle_append(buffer_string(&symbol), &name);
            assert_string_equal(buffer_string(&name), i == 0 ? "a.f" : buffer_string(&symbol));
        }
        symbol.length -= strlen("Zv");
    }
}

/* Each argument is a pair of the one before it, so the name doubles each time. */
static void test_a_name_that_explodes_is_cut(void **state)
{
    AUTO_BUFFER struct buffer symbol = {0};
    buffer_append_string(&symbol, "_Z1fI1pIiiE");
    for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *id; id++)
        buffer_printf(&symbol, "S0_IS%c_S%c_E", *id, *id);
    buffer_append_string(&symbol, "Evv");
    AUTO_BUFFER struct buffer name = {0};
    demangle_append(buffer_string(&symbol), &name);
    assert_int_equal(name.length, NAME_BYTES_MAX);
    assert_memory_equal(name.data, "f<p<int, int>, p<p<int, int>", 28);
}

/* The same doubling inside a pack expansion, which is searched before anything is written. */
static void test_a_name_that_takes_for_ever_stays_mangled(void **state)
{
    AUTO_BUFFER struct buffer symbol = {0};
    buffer_append_string(&symbol, "_Z1fIDp1qI1pIiiE");
    for (const char *id = "23456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *id; id++)
        buffer_printf(&symbol, "S1_IS%c_S%c_S%c_E", *id, *id, *id);
    buffer_append_string(&symbol, "EEvv");
    for (int round = 0; round < 2; round++) {
        AUTO_BUFFER struct buffer name = {0};
        demangle_append(buffer_string(&symbol), &name);
        assert_string_equal(buffer_string(&name), symbol.data);
    }
}

static void test_long_names_are_cut_between_characters_and_stay_apart(void **state)
{
    AUTO_BUFFER struct buffer symbol = {0};
    AUTO_BUFFER struct buffer one = {0};
    AUTO_BUFFER struct buffer copy = {0};
    AUTO_BUFFER struct buffer other = {0};
    while (symbol.length < 2 * MANGLED_NAME_MAX)
        buffer_append_string(&symbol, "€");
    demangle_append(buffer_string(&symbol), &one);
    buffer_append_string(&symbol, ".cold");
    demangle_append(buffer_string(&symbol), &copy);
    buffer_append_string(&symbol, "er");
    demangle_append(buffer_string(&symbol), &other);

    assert_in_range(one.length, NAME_BYTES_MAX - 2, NAME_BYTES_MAX);
    assert_non_null(strstr(buffer_string(&one), "€...#"));
    assert_string_equal(one.data, buffer_string(&copy));
    assert_string_not_equal(one.data, buffer_string(&other));
}

static void test_nested_symbols_and_labels(void **state)
{
    struct symbols symbols = {0};
    symbols_add(&symbols, (struct symbol){100, 200, "__libc_outer"});
    symbols_add(&symbols, (struct symbol){100, 200, "outer"});
    symbols_add(&symbols, (struct symbol){110, 900, "label", .is_sizeless = true});
    symbols_add(&symbols, (struct symbol){120, 130, "inner"});
    symbols_add(&symbols, (struct symbol){300, 900, "bare", .is_sizeless = true});
    symbols_add(&symbols, (struct symbol){400, 410, "last"});
    symbols_sort(&symbols);
    assert_string_equal(symbols_find(&symbols, 115)->name, "outer");
    assert_string_equal(symbols_find(&symbols, 125)->name, "inner");
    assert_string_equal(symbols_find(&symbols, 150)->name, "outer");
    assert_null(symbols_find(&symbols, 250));
    assert_string_equal(symbols_find(&symbols, 399)->name, "bare");
    assert_null(symbols_find(&symbols, 410));
    symbols_done(&symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_later_lines_win_however_the_text_is_cut),
        cmocka_unit_test(test_a_full_map_drops_the_old_name_too),
        cmocka_unit_test(test_demangling),
        cmocka_unit_test(test_a_d_name_that_doubles_stays_mangled),
        cmocka_unit_test(test_a_deeply_nested_name_is_survived),
        cmocka_unit_test(test_a_name_that_explodes_is_cut),
        cmocka_unit_test(test_a_name_that_takes_for_ever_stays_mangled),
        cmocka_unit_test(test_long_names_are_cut_between_characters_and_stay_apart),
        cmocka_unit_test(test_nested_symbols_and_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
