/* An address may hold a password, so no message here quotes what precedes an "@". */
#include "daemon/scrape/targets.h"

#include "query/select/selector.h"
#include "store/ingest/decode/json.h"
#include "store/ingest/decode/text.h"

#define PAGES_LABEL "__profiles__"
#define SCHEME_LABEL "__scheme__"

const struct pdb_pprof_page pdb_pprof_pages[PDB_PPROF_PAGE_COUNT] = {
    {.name = "profile", .kind = "process_cpu", .records = true},
    {.name = "allocs", .kind = "memory", .is_cumulative = true},
    {.name = "heap", .kind = "memory", .is_cumulative = true},
    {.name = "mutex", .kind = "mutex", .is_cumulative = true},
    {.name = "block", .kind = "block", .is_cumulative = true},
    {.name = "goroutine", .kind = "goroutine"},
    {.name = "delta_heap", .kind = "memory"},
    {.name = "delta_mutex", .kind = "mutex"},
    {.name = "delta_block", .kind = "block"},
};

static struct pdb_error *read_pages(struct pdb_arena *arena, struct pdb_str list, unsigned *out)
{
    const char *names[PDB_PPROF_PAGE_COUNT + 1] = {0};
    for (size_t i = 0; i < PDB_PPROF_PAGE_COUNT; i++)
        names[i] = pdb_pprof_pages[i].name;
    *out = 0;
    for (struct pdb_str name; pdb_str_split(&list, ',', &name);) {
        size_t page;
        PDB_TRY(pdb_choose(arena, names, pdb_str_trim(name), &page));
        for (size_t i = 0; i < PDB_PPROF_PAGE_COUNT; i++)
            if (i != page && *out >> i & 1 && strcmp(pdb_pprof_pages[i].kind, pdb_pprof_pages[page].kind) == 0)
                return pdb_error_new(PDB_USAGE, "%s and %s would count the same things twice", names[i], names[page]);
        *out |= 1U << page;
    }
    return *out ? NULL : pdb_error_new(PDB_USAGE, "name at least one profile");
}

static struct pdb_error *parse_pages(const struct pdb_option_value *value, void *field)
{
    return read_pages(value->arena, value->text, field);
}

#define FIELD(name) offsetof(struct pdb_scrape_options, name)
static const struct pdb_option scrape_options[] = {
    {.name = "scrape",
     .value_name = "URL{LABELS}",
     .help = "Pull profiles from this Go server's /debug/pprof/, and store them with these labels",
     .parse = pdb_parse_texts,
     .field = FIELD(targets),
     .flags = PDB_OPTION_REPEATS},
    {.name = "scrape-file",
     .value_name = "FILE",
     .help = "The same for the targets in this file of Prometheus's file_sd JSON, which is reread when it changes",
     .parse = pdb_parse_text,
     .field = FIELD(file)},
    {.name = "scrape-profiles",
     .value_name = "NAME,...",
     .help = "Pull these profiles from a target that has no label " PAGES_LABEL,
     .fallback = "profile,allocs,mutex,block,goroutine",
     .parse = parse_pages,
     .field = FIELD(pages)},
    {.name = "scrape-interval",
     .value_name = "D",
     .help = "Pull each profile this often",
     .fallback = "15s",
     .parse = pdb_parse_duration,
     .field = FIELD(interval)},
    {.name = "scrape-timeout",
     .value_name = "D",
     .help = "Wait this long for an answer, beyond the time that a CPU profile covers. By default 3s over the interval",
     .parse = pdb_parse_duration,
     .field = FIELD(timeout)},
    {.name = "scrape-max-size",
     .value_name = "BYTES",
     .help = "Refuse a larger answer",
     .fallback = "16MiB",
     .parse = pdb_parse_size,
     .field = FIELD(max_size)},
};
const struct pdb_option_group pdb_scrape_group =
    PDB_OPTION_GROUP("Scraping", scrape_options, struct pdb_scrape_options);

static bool has_any(struct pdb_str text, const char *bytes)
{
    for (size_t i = 0; i < text.len; i++)
        if (strchr(bytes, text.data[i]))
            return true;
    return false;
}

static bool is_host(struct pdb_str text)
{
    size_t colon = pdb_str_find_last(text, ':');
    if (colon == PDB_NOWHERE || pdb_str_ends_with(text, PDB_STR("]")))
        return text.len > 0;
    uint64_t port;
    return colon > 0 && pdb_str_to_uint(pdb_str_slice(text, colon + 1, text.len), 10, &port) && port <= UINT16_MAX;
}

/* Of "[SCHEME://][USER:PASSWORD@]HOST[:PORT][/PATH]". */
static struct pdb_error *read_address(struct pdb_arena *arena, struct pdb_str address, struct pdb_str scheme,
                                      struct pdb_target *target, struct pdb_str *host)
{
    size_t colon = pdb_str_find(address, PDB_STR("://"));
    if (colon != PDB_NOWHERE) {
        scheme = pdb_str_slice(address, 0, colon);
        address = pdb_str_slice(address, colon + strlen("://"), address.len);
    }
    if (!pdb_str_is(scheme, "http") && !pdb_str_is(scheme, "https"))
        return pdb_error_new(PDB_USAGE, "the scheme must be http or https");
    size_t at = pdb_str_find_last(address, '@');
    struct pdb_str login = pdb_str_slice(address, 0, at == PDB_NOWHERE ? 0 : at + 1);
    if (has_any(pdb_str_without_suffix(login, PDB_STR("@")), "/?#@ "))
        return pdb_error_new(PDB_USAGE, "percent-encode the special characters of the user and the password");

    struct pdb_str place = pdb_str_without_suffix(pdb_str_slice(address, login.len, address.len), PDB_STR("/"));
    place = pdb_str_without_suffix(place, PDB_STR("/debug/pprof"));
    *host = pdb_str_slice(place, 0, pdb_str_find(place, PDB_STR("/")));
    if (!is_host(*host) || has_any(place, "?# \t\r\n") || pdb_str_contains(place, PDB_STR("/debug/pprof/")))
        return pdb_error_new(PDB_USAGE, "expected a server such as http://HOST:PORT, without a profile or a query");
    PDB_TRY(pdb_str_format(arena, &target->url, "%.*s://%.*s", PDB_STR_ARG(scheme), PDB_STR_ARG(place)));
    return pdb_str_format(arena, &target->login_url, "%.*s://%.*s%.*s", PDB_STR_ARG(scheme), PDB_STR_ARG(login),
                          PDB_STR_ARG(place));
}

static struct pdb_str label_or(const pdb_label_list *labels, const char *key, struct pdb_str fallback)
{
    struct pdb_str text = pdb_labels_text((struct pdb_labels){labels->items, labels->len}, pdb_str_of(key));
    return text.len ? text : fallback;
}

/* The first value of a key stays, and an empty one is no label. */
static struct pdb_error *add_label(struct pdb_arena *arena, pdb_label_list *labels, struct pdb_str key,
                                   struct pdb_str text)
{
    for (size_t i = 0; i < labels->len; i++)
        if (pdb_str_equal(labels->items[i].key, key))
            return NULL;
    if (key.len == 0 || text.len == 0)
        return NULL;
    PDB_TRY(PDB_VEC_PUSH(arena, labels, (struct pdb_label){.key = key, .text = text}));
    pdb_labels_sort(labels->items, labels->len);
    return NULL;
}

static struct pdb_error *add_target(struct pdb_arena *arena, struct pdb_str address, const pdb_label_list *given,
                                    unsigned default_pages, pdb_targets *targets)
{
    struct pdb_target target = {.pages = default_pages};
    struct pdb_str host, pages = label_or(given, PAGES_LABEL, PDB_STR(""));
    PDB_TRY(read_address(arena, pdb_str_trim(address), label_or(given, SCHEME_LABEL, PDB_STR("http")), &target, &host));
    if (pages.len)
        PDB_TRY(pdb_error_wrap(read_pages(arena, pages, &target.pages), PAGES_LABEL));

    pdb_label_list labels = {0};
    for (size_t i = 0; i < given->len; i++)
        if (!pdb_str_starts_with(given->items[i].key, PDB_STR("__")))
            PDB_TRY(PDB_VEC_PUSH(arena, &labels, given->items[i]));
    PDB_TRY(add_label(arena, &labels, PDB_STR(PDB_INSTANCE_LABEL), host));
    PDB_TRY(add_label(arena, &labels, PDB_STR(PDB_SERVICE_LABEL), label_or(given, "job", host)));
    target.labels = (struct pdb_labels){labels.items, labels.len};
    return PDB_VEC_PUSH(arena, targets, target);
}

static struct pdb_error *add_option(struct pdb_arena *arena, struct pdb_str text, unsigned pages, pdb_targets *targets)
{
    size_t brace = pdb_str_find(text, PDB_STR("{"));
    pdb_selector selector = {0};
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = NULL;
    if (brace != PDB_NOWHERE)
        err = pdb_selector_parse(arena, pdb_str_slice(text, brace, text.len), &selector);
    bool is_valid = !err;
    pdb_label_list labels = {0};
    for (size_t i = 0; i < selector.len; i++) {
        is_valid &= !selector.items[i].regex && !selector.items[i].is_negated;
        PDB_TRY(add_label(arena, &labels, selector.items[i].key, selector.items[i].value));
    }
    if (!is_valid)
        return pdb_error_new(PDB_USAGE, "expected labels such as {service_name=\"shop\",env=\"prod\"} after the URL");
    return add_target(arena, pdb_str_slice(text, 0, brace), &labels, pages, targets);
}

static struct pdb_error *name_target(struct pdb_error *err, const char *place, struct pdb_str text)
{
    size_t at = pdb_str_find_last(text, '@');
    if (at == PDB_NOWHERE)
        return pdb_error_wrap(err, "%s %.*s", place, PDB_STR_ARG(text));
    return pdb_error_wrap(err, "%s ...%.*s", place, PDB_STR_ARG(pdb_str_slice(text, at, text.len)));
}

static struct pdb_error *add_group(struct pdb_arena *arena, const cJSON *group, unsigned pages, pdb_targets *targets)
{
    const cJSON *addresses = pdb_cjson_get(group, "targets"), *stated = pdb_cjson_get(group, "labels");
    /* Go writes an empty list or map as null. */
    if (!(cJSON_IsArray(addresses) || cJSON_IsNull(addresses)) ||
        (stated && !cJSON_IsObject(stated) && !cJSON_IsNull(stated)))
        return pdb_error_new(PDB_USAGE, "expected {\"targets\": [...], \"labels\": {...}}");
    pdb_label_list labels = {0};
    for (const cJSON *label = pdb_cjson_first(stated); label; label = label->next) {
        if (!cJSON_IsString(label))
            return pdb_error_new(PDB_USAGE, "the label %s is not a string", label->string);
        PDB_TRY(add_label(arena, &labels, pdb_str_of(label->string), pdb_str_of(label->valuestring)));
    }
    for (const cJSON *item = pdb_cjson_first(addresses); item; item = item->next) {
        if (!cJSON_IsString(item))
            return pdb_error_new(PDB_USAGE, "a target is not a string");
        struct pdb_str address = pdb_str_of(item->valuestring);
        PDB_TRY(name_target(add_target(arena, address, &labels, pages, targets), "target", address));
    }
    return NULL;
}

static struct pdb_error *add_file(struct pdb_arena *arena, struct pdb_str text, unsigned pages, pdb_targets *targets)
{
    const cJSON *groups;
    PDB_TRY(pdb_text_decode(arena, text, &text));
    PDB_TRY(pdb_cjson_parse(arena, text, &groups));
    if (!cJSON_IsArray(groups))
        return pdb_error_new(PDB_USAGE, "expected a JSON array of groups of targets");
    size_t number = 1;
    for (const cJSON *group = pdb_cjson_first(groups); group; group = group->next, number++)
        PDB_TRY(pdb_error_wrap(add_group(arena, group, pages, targets), "group %zu", number));
    return NULL;
}

static int compare_positions(const void *a, const void *b, void *targets)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    int order = pdb_target_compare((struct pdb_target *)targets + left, (struct pdb_target *)targets + right);
    return order ? order : PDB_COMPARE(left, right);
}

struct pdb_error *pdb_targets_list(struct pdb_arena *arena, const struct pdb_scrape_options *options,
                                   const struct pdb_str *file_content, pdb_targets *out, size_t *repeats)
{
    pdb_targets all = {0};
    for (size_t i = 0; i < options->targets.len; i++) {
        struct pdb_str text = options->targets.items[i];
        PDB_TRY(name_target(add_option(arena, text, options->pages, &all), "--scrape", text));
    }
    if (file_content)
        PDB_TRY(pdb_error_wrap(add_file(arena, *file_content, options->pages, &all), "%s", options->file.data));

    size_t *order;
    PDB_TRY(PDB_NEW(arena, all.len, &order));
    for (size_t i = 0; i < all.len; i++)
        order[i] = i;
    PDB_SORT(order, all.len, compare_positions, all.items);
    *out = (pdb_targets){0};
    for (size_t i = 0; i < all.len; i++)
        if (i == 0 || pdb_target_compare(&all.items[order[i - 1]], &all.items[order[i]]) != 0)
            PDB_TRY(PDB_VEC_PUSH(arena, out, all.items[order[i]]));
    *repeats = all.len - out->len;
    return NULL;
}

static int compare_label(const struct pdb_target *a, const struct pdb_target *b, struct pdb_str key)
{
    return pdb_str_compare(pdb_labels_text(a->labels, key), pdb_labels_text(b->labels, key));
}

int pdb_target_compare(const struct pdb_target *a, const struct pdb_target *b)
{
    int order = pdb_str_compare(a->url, b->url);
    if (order == 0)
        order = compare_label(a, b, PDB_STR(PDB_SERVICE_LABEL));
    return order ? order : compare_label(a, b, PDB_STR(PDB_INSTANCE_LABEL));
}

bool pdb_target_equal(const struct pdb_target *a, const struct pdb_target *b)
{
    return pdb_str_equal(a->login_url, b->login_url) && pdb_labels_compare(a->labels, b->labels) == 0 &&
           a->pages == b->pages;
}

struct pdb_error *pdb_target_copy(struct pdb_arena *arena, const struct pdb_target *target, struct pdb_target *out)
{
    out->pages = target->pages;
    PDB_TRY(pdb_str_copy(arena, target->url, &out->url));
    PDB_TRY(pdb_str_copy(arena, target->login_url, &out->login_url));
    return pdb_labels_copy(arena, target->labels, &out->labels);
}
