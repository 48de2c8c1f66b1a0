/* What to scrape: the options, and the targets that they and a file in Prometheus's file_sd format name. */
#pragma once

#include "query/option.h"
#include "schema/labels.h"

#define PDB_INSTANCE_LABEL "instance"

struct pdb_scrape_options {
    pdb_strs targets;
    struct pdb_str file;
    unsigned pages;
    int64_t interval, timeout, max_size;
};

extern const struct pdb_option_group pdb_scrape_group;

/** One of the profiles below /debug/pprof/. */
struct pdb_pprof_page {
    const char *name, *kind;
    bool is_cumulative; /* Its flows count from the start of the process. */
    bool records;       /* It answers after the number of seconds that it is given. */
};
enum { PDB_PPROF_PAGE_COUNT = 9 };
extern const struct pdb_pprof_page pdb_pprof_pages[PDB_PPROF_PAGE_COUNT];

struct pdb_target {
    struct pdb_str url;       /* What precedes /debug/pprof/, without credentials. */
    struct pdb_str login_url; /* The same with them: never to be shown. */
    struct pdb_labels labels; /* With a service_name and an instance. */
    unsigned pages;           /* A bit for each row of pdb_pprof_pages. */
};
typedef PDB_VEC(struct pdb_target) pdb_targets;

/** The targets of --scrape and of the file's content, which may be NULL, in the order of pdb_target_compare. Of several
 * that compare equal only the first is given, and the others are counted. */
struct pdb_error *pdb_targets_list(struct pdb_arena *arena, const struct pdb_scrape_options *options,
                                   const struct pdb_str *file_content, pdb_targets *out, size_t *repeats);
/** By URL, service and instance: these three identify a target. */
int pdb_target_compare(const struct pdb_target *a, const struct pdb_target *b);
bool pdb_target_equal(const struct pdb_target *a, const struct pdb_target *b);
struct pdb_error *pdb_target_copy(struct pdb_arena *arena, const struct pdb_target *target, struct pdb_target *out);
