#include "store/ingest/nps/settings.h"

#include "base/escape.h"

/** The value of profiler.settings.KEY, still escaped; empty if it is absent. */
static struct pdb_str setting(struct pdb_str text, const char *key)
{
    struct pdb_str line;
    while (pdb_str_split(&text, '\n', &line))
        if (pdb_str_skip(&line, PDB_STR("profiler.settings.")) && pdb_str_skip(&line, pdb_str_of(key)) &&
            pdb_str_skip(&line, PDB_STR("=")))
            return pdb_str_trim(line);
    return (struct pdb_str){0};
}

/** From ISO 8859-1 with backslash escapes to UTF-8. */
static void unescape(struct pdb_out *out, struct pdb_str text)
{
    for (size_t i = 0; i < text.len; i++) {
        uint64_t code = (uint8_t)text.data[i];
        if (code == '\\' && i + 1 < text.len) {
            code = (uint8_t)text.data[++i];
            if (code == 'u' && pdb_str_to_uint(pdb_str_slice(text, i + 1, i + 5), 16, &code))
                i += 4;
            else if (code == 't' || code == 'n' || code == 'r' || code == 'f')
                code = ' ';
        }
        pdb_utf8_encode(out, (uint32_t)code);
    }
}

#define FILTER "instrumentation.filter."
#define OLD_FILTER FILTER "selectedprofiler.simple.filter."

static struct pdb_error *record_filter(struct pdb_str text, struct pdb_profile *profile)
{
    static const struct {
        const char *type_key, *type, *patterns_key, *verb;
    } filters[] = {
        {FILTER "TYPE", "10", FILTER "VALUE", "keep"},        {FILTER "TYPE", "20", FILTER "VALUE", "drop"},
        {OLD_FILTER "type", "1", OLD_FILTER "value", "drop"}, {OLD_FILTER "type", "2", OLD_FILTER "value", "keep"},
        {OLD_FILTER "type", "3", OLD_FILTER "value", "drop"}, {OLD_FILTER "type", "4", OLD_FILTER "value", "keep"},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(filters); i++) {
        struct pdb_str patterns = setting(text, filters[i].patterns_key);
        if (!patterns.len || !pdb_str_is(setting(text, filters[i].type_key), filters[i].type))
            continue;
        struct pdb_out out = {.arena = profile->arena};
        pdb_out_printf(&out, "Saved filter: --%s-class '", filters[i].verb);
        unescape(&out, patterns);
        pdb_out_char(&out, '\'');
        struct pdb_str comment;
        PDB_TRY(pdb_out_take(&out, &comment));
        return PDB_VEC_PUSH(profile->arena, &profile->header.comments, comment);
    }
    return NULL;
}

struct pdb_error *pdb_nps_read_settings(struct pdb_str text, struct pdb_profile *profile)
{
    int64_t milliseconds;
    bool is_sampled = pdb_str_is(setting(text, "cpu.profiling.type"), "2");
    if (is_sampled && pdb_str_to_int(setting(text, "cpu.sampling.frequency"), &milliseconds) && milliseconds > 0 &&
        milliseconds <= INT32_MAX)
        profile->header.period = 1000 * milliseconds;
    profile->header.period_type = PDB_STR("wall");
    profile->header.period_unit = PDB_STR("microseconds");
    return record_filter(text, profile);
}
