#include "query/filter/filter.h"

#include <ctype.h>

#include "query/filter/stacks.h"
#include "query/filter/tags.h"

#define PATTERN(option, member, text)                                        \
    {                                                                        \
        .name = (option), .value_name = "RE", .parse = pdb_parse_regex,      \
        .field = offsetof(struct pdb_filter_options, member), .help = (text) \
    }
#define FIELD(member) offsetof(struct pdb_filter_options, member)

static const struct pdb_option filter_options[] = {
    PATTERN("focus", focus, "Keep only samples with a matching function, file or binary in their stack"),
    PATTERN("ignore", ignore, "Drop samples with a match in their stack"),
    PATTERN("hide", hide, "Remove matching frames from the stacks"),
    PATTERN("show", show, "Remove all but matching frames from the stacks"),
    PATTERN("show-from", show_from, "Start each stack at its outermost match, and drop stacks without one"),
    PATTERN("prune-from", prune_from, "End each stack at its innermost matching function"),
    {.name = "tagfocus",
     .value_name = "[KEY=]VALUE",
     .parse = pdb_parse_text,
     .field = FIELD(tagfocus),
     .help = "Keep only samples with a label that fits: patterns such as a,b or a range such as 4kb:1mb"},
    {.name = "tagignore",
     .value_name = "[KEY=]VALUE",
     .parse = pdb_parse_text,
     .field = FIELD(tagignore),
     .help = "Drop samples with a label that fits"},
    PATTERN("tagshow", tagshow, "Keep only labels with a matching key"),
    PATTERN("taghide", taghide, "Remove labels with a matching key"),
    {.name = "tagroot",
     .value_name = "KEY,...",
     .parse = pdb_parse_list,
     .field = FIELD(tagroot),
     .help = "Add the values of these labels as frames above each stack"},
    {.name = "tagleaf",
     .value_name = "KEY,...",
     .parse = pdb_parse_list,
     .field = FIELD(tagleaf),
     .help = "Add the values of these labels as frames below each stack"},
    {.name = "relative-percentages",
     .parse = pdb_parse_switch,
     .field = FIELD(relative_percentages),
     .help = "Take the total after filtering"},
    {.name = "unit",
     .value_name = "UNIT",
     .parse = pdb_parse_text,
     .field = FIELD(unit),
     .fallback = "minimum",
     .help = "Print values in this unit, such as ms or MB; auto picks one for each value"},
};

const struct pdb_option_group pdb_filter_group =
    PDB_OPTION_GROUP("Filtering", filter_options, struct pdb_filter_options);

struct pdb_error *pdb_filter_needs(struct pdb_arena *arena, const struct pdb_filter_options *options, bool *all_labels,
                                   pdb_strs *keys)
{
    *all_labels |= options->tagfocus.len || options->tagignore.len || options->tagshow || options->taghide;
    for (size_t i = 0; i < options->tagroot.len; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, keys, options->tagroot.items[i]));
    for (size_t i = 0; i < options->tagleaf.len; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, keys, options->tagleaf.items[i]));
    return NULL;
}

static bool starts_like_url(struct pdb_str text)
{
    size_t length = 0;
    while (length < text.len && (isalpha((unsigned char)text.data[length]) ||
                                 (length > 0 && text.data[length] && strchr("0123456789+-.", text.data[length]))))
        length++;
    return length > 0 && length < text.len && text.data[length] == ':';
}

void pdb_filter_blank_urls(struct pdb_profile *profile)
{
    for (size_t id = 1; id < profile->catalog.mappings.len; id++) {
        struct pdb_mapping *mapping = &profile->catalog.mappings.items[id];
        if (mapping->build_id.len == 0 && starts_like_url(mapping->file)) {
            mapping->file = PDB_STR("");
            pdb_catalog_forget_indexes(&profile->catalog);
        }
    }
}

/** Notes a filter that matched nothing. Stored summaries describe the whole profile, so any filter ends them. */
static void conclude(struct pdb_context *context, struct pdb_profile *profile, const char *name, bool matched)
{
    if (!matched)
        pdb_note(context, "%s expression matched no samples", name);
    profile->summaries.len = 0;
}

static struct pdb_error *filter_frames(struct pdb_context *context, const struct pdb_filter_options *options,
                                       struct pdb_profile *profile)
{
    const struct {
        const char *name;
        struct pdb_regex *regex;
        pdb_stack_filter *apply;
    } steps[] = {
        {"Focus", options->focus, pdb_stacks_focus},
        {"Ignore", options->ignore, pdb_stacks_ignore},
        {"Hide", options->hide, pdb_stacks_hide},
        {"Show", options->show, pdb_stacks_show},
        {"ShowFrom", options->show_from, pdb_stacks_show_from},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(steps); i++) {
        bool matched = false;
        if (!steps[i].regex)
            continue;
        PDB_TRY(steps[i].apply(profile, steps[i].regex, &matched));
        conclude(context, profile, steps[i].name, matched);
    }
    return NULL;
}

struct pdb_error *pdb_filter_apply(struct pdb_context *context, const struct pdb_filter_options *options,
                                   struct pdb_profile *profile)
{
    PDB_TRY(filter_frames(context, options, profile));
    bool matched = false;
    if (options->tagfocus.len) {
        PDB_TRY(pdb_error_wrap(pdb_tags_filter_samples(profile, options->tagfocus, true, &matched), "--tagfocus"));
        conclude(context, profile, "TagFocus", matched);
    }
    if (options->tagignore.len) {
        PDB_TRY(pdb_error_wrap(pdb_tags_filter_samples(profile, options->tagignore, false, &matched), "--tagignore"));
        conclude(context, profile, "TagIgnore", matched);
    }
    if (options->tagshow) {
        PDB_TRY(pdb_tags_filter_keys(profile, options->tagshow, true, &matched));
        conclude(context, profile, "TagShow", matched);
    }
    if (options->taghide) {
        PDB_TRY(pdb_tags_filter_keys(profile, options->taghide, false, &matched));
        conclude(context, profile, "TagHide", matched);
    }
    if (options->prune_from) {
        PDB_TRY(pdb_stacks_prune_from(profile, options->prune_from, &matched));
        conclude(context, profile, "PruneFrom", matched);
    }
    return NULL;
}
