#include "daemon/metrics/counters.h"

#include "base/time.h"
#include "daemon/log.h"

enum { LINES_PER_PERIOD = 10, MAX_SUBJECT = 200 };
#define LOG_PERIOD (10 * PDB_SECOND)

const char *const pdb_door_names[PDB_DOOR_COUNT] = {
    [PDB_DOOR_OTHER] = "other", [PDB_DOOR_API] = "api",         [PDB_DOOR_INGEST] = "ingest", [PDB_DOOR_PUSH] = "push",
    [PDB_DOOR_OTLP] = "otlp",   [PDB_DOOR_VIEWERS] = "viewers", [PDB_DOOR_SCRAPE] = "scrape",
};

const char *const pdb_cause_names[PDB_CAUSE_COUNT] = {
    [PDB_CAUSE_INVALID] = "invalid",
    [PDB_CAUSE_MALFORMED] = "malformed",
    [PDB_CAUSE_CUT_SHORT] = "cut_short",
    [PDB_CAUSE_TOO_LARGE] = "too_large",
    [PDB_CAUSE_TOO_MANY_SERIES] = "too_many_series",
    [PDB_CAUSE_OVERLOADED] = "overloaded",
    [PDB_CAUSE_DENIED] = "denied",
    [PDB_CAUSE_NOT_FOUND] = "not_found",
    [PDB_CAUSE_UNSUPPORTED] = "unsupported",
    [PDB_CAUSE_CANCELLED] = "cancelled",
    [PDB_CAUSE_UNAVAILABLE] = "unavailable",
    [PDB_CAUSE_INTERNAL] = "internal",
};

static enum pdb_cause cause_of(enum pdb_code code)
{
    static const enum pdb_cause causes[] = {
        [PDB_USAGE] = PDB_CAUSE_INVALID,           [PDB_MALFORMED] = PDB_CAUSE_MALFORMED,
        [PDB_NOT_FOUND] = PDB_CAUSE_NOT_FOUND,     [PDB_TOO_LARGE] = PDB_CAUSE_TOO_LARGE,
        [PDB_UNSUPPORTED] = PDB_CAUSE_UNSUPPORTED, [PDB_DENIED] = PDB_CAUSE_DENIED,
        [PDB_UNAVAILABLE] = PDB_CAUSE_UNAVAILABLE, [PDB_CANCELLED] = PDB_CAUSE_CANCELLED,
        [PDB_CORRUPT] = PDB_CAUSE_INTERNAL,        [PDB_IO] = PDB_CAUSE_INTERNAL,
        [PDB_NO_MEMORY] = PDB_CAUSE_UNAVAILABLE,
    };
    return causes[code];
}

static void log_within(struct pdb_log_share *share, const char *verb, struct pdb_str subject, struct pdb_str text)
{
    int64_t period = pdb_time_monotonic() / LOG_PERIOD;
    if (atomic_exchange(&share->period, period) != period)
        share->lines = 0;
    if (share->lines++ >= LINES_PER_PERIOD) {
        share->left_out++;
        return;
    }
    size_t left_out = atomic_exchange(&share->left_out, 0);
    if (left_out)
        pdb_log_warning("%s %zu more like the next, which were not logged", verb, left_out);
    pdb_log_warning("%s %.*s: %.*s", verb, PDB_STR_ARG(pdb_str_slice(subject, 0, MAX_SUBJECT)), PDB_STR_ARG(text));
}

void pdb_count_refusal(struct pdb_counters *counters, enum pdb_door door, enum pdb_cause cause, struct pdb_str subject,
                       const struct pdb_error *err)
{
    if (cause == PDB_CAUSE_BY_CODE)
        cause = cause_of(pdb_error_code(err));
    counters->doors[door].refused[cause]++;
    const char *verb = door == PDB_DOOR_SCRAPE ? "failed to scrape" : "refused";
    if (cause != PDB_CAUSE_CANCELLED)
        log_within(&counters->log_shares[cause], verb, subject, pdb_str_of(pdb_error_message(err)));
}

void pdb_count_repair(struct pdb_counters *counters, enum pdb_door door, struct pdb_str subject, struct pdb_str what)
{
    counters->doors[door].repaired++;
    log_within(&counters->log_shares[PDB_CAUSE_BY_CODE], "repaired", subject, what);
}

void pdb_count_dump(struct pdb_counters *counters, int64_t graphs, bool is_duplicate)
{
    counters->duplicate_dumps += is_duplicate;
    counters->dumps += !is_duplicate;
    counters->graphs += is_duplicate ? 0 : (size_t)graphs;
}
