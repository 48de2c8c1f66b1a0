/* Plants known changes in simulated fleets, and counts what `regress` and two simpler rules make of them.
 *
 *     evaluate_regress SCENARIO TRIALS SEED HOSTS NOISE_PERCENT [UNEVENNESS]
 *
 * For each rule it prints the trials that raised an alarm, those that found the planted change, and those whose first
 * finding was the planted function. Every trial has a program of its own: handlers that call into shared libraries. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "query/regress/detect.h"
#include "query/regress/statistics.h"

enum { HANDLERS = 8, FUNCTIONS = 600, CALLS = 2500, MAX_CALLEES = 4, PROFILES = 10, PROFILE_SAMPLES = 300 };
enum scenario { UNCHANGED, PLANTED, RENAMED, TINY };
static const char *const scenario_names[] = {"unchanged", "planted", "renamed", "tiny", NULL};
static const struct pdb_rules rules = {.alpha = 0.01, .min_change = 0.05};

/* How much the load of each handler varies from profile to profile. */
static const double load_noise = 0.1;

struct setting {
    enum scenario scenario;
    size_t hosts;
    double noise;      /* Between hosts: of each handler's load, and again of each function's own cost. */
    double unevenness; /* The spread of the logarithm of that noise, from function to function. */
};

struct trial {
    struct pdb_arena *arena;
    struct setting setting;
    struct pdb_evidence evidence;
    size_t calls;                     /* Of the program as it first was. */
    double weights[PDB_SIDES][CALLS]; /* Own costs, which add up to 1 in the base. */
    pdb_id places[PDB_SIDES][CALLS];  /* Where each side's samples of a call go. */
    pdb_id handlers[CALLS];
    double noises[FUNCTIONS];
    pdb_id planted;
    bool is_with_planted[FUNCTIONS + 1]; /* On a stack with it. */
    pdb_observations sides[PDB_SIDES];
};

struct score {
    unsigned alarms, found, named;
};

static uint64_t random_state;

/** From above 0 to below 1, by SplitMix64. */
static double uniform(void)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return ((double)((bits ^ bits >> 31) >> 12) + 0.5) * 0x1p-52;
}

static double normal(void)
{
    double radius = sqrt(-2 * log(uniform()));
    return radius * cos(2 * M_PI * uniform());
}

static pdb_id pick(size_t first, size_t end)
{
    return (pdb_id)(first + (size_t)(uniform() * (double)(end - first)));
}

static struct pdb_error *add_function(struct trial *trial, pdb_id *out)
{
    struct pdb_str name;
    PDB_TRY(pdb_str_format(trial->arena, &name, "f%zu", trial->evidence.names.keys.len));
    return pdb_intern_str(trial->arena, &trial->evidence.names, name, out);
}

/** A function divides its cost among itself and its callees alike wherever it is called. Function 1 is main. */
static struct pdb_error *write_program(struct trial *trial)
{
    static pdb_id callees[FUNCTIONS][HANDLERS];
    static double parts[FUNCTIONS][HANDLERS];
    PDB_TRY(pdb_evidence_init(&trial->evidence, trial->arena));
    for (pdb_id function = 1, id; function < FUNCTIONS; function++) {
        PDB_TRY(add_function(trial, &id));
        size_t count = function == 1               ? HANDLERS
                       : function + 1 == FUNCTIONS ? 0
                                                   : pick(function < 40 ? 2 : 0, MAX_CALLEES + 1);
        double sum = 0.3 * exp(normal());
        for (size_t i = 0; i < HANDLERS; i++) {
            size_t first = PDB_MAX(function + 1, HANDLERS + 2);
            callees[function][i] = function == 1 ? (pdb_id)i + 2 : pick(first, PDB_MIN(4 * first, FUNCTIONS));
            sum += parts[function][i] = i < count ? exp(normal()) : 0;
        }
        for (size_t i = 0; i < HANDLERS; i++)
            parts[function][i] /= sum;
        trial->noises[function] = trial->setting.noise * exp(trial->setting.unevenness * normal());
    }

    double *weights = trial->weights[PDB_BEFORE];
    pdb_id call;
    PDB_TRY(pdb_evidence_call(&trial->evidence, (struct pdb_call){0, 1}, &call));
    weights[call] = 1;
    for (pdb_id at = call; at < trial->evidence.calls.len; at++) {
        pdb_id function = trial->evidence.calls.items[at].function;
        double cum = weights[at];
        for (size_t i = 0; i < HANDLERS && trial->evidence.calls.len < CALLS; i++) {
            if (cum * parts[function][i] < 5e-5)
                continue;
            PDB_TRY(pdb_evidence_call(&trial->evidence, (struct pdb_call){at, callees[function][i]}, &call));
            trial->handlers[call] = function == 1 ? callees[function][i] : trial->handlers[at];
            weights[call] += cum * parts[function][i];
            weights[at] -= cum * parts[function][i];
        }
    }
    trial->calls = trial->evidence.calls.len;
    for (pdb_id at = 0; at < trial->calls; at++) {
        trial->weights[PDB_AFTER][at] = weights[at];
        trial->places[PDB_BEFORE][at] = trial->places[PDB_AFTER][at] = at;
    }
    return NULL;
}

/** Each function's cum; with a function given, only in the stacks through that one. There is no recursion. */
static void sum_functions(const struct trial *trial, pdb_id through, double sums[FUNCTIONS], bool is_through[CALLS])
{
    const struct pdb_call *calls = trial->evidence.calls.items;
    double cum[CALLS] = {0};
    memset(sums, 0, FUNCTIONS * sizeof *sums);
    memset(is_through, 0, CALLS * sizeof *is_through);
    is_through[0] = through == 0;
    for (size_t at = 1; at < trial->calls; at++)
        is_through[at] = is_through[calls[at].parent] || calls[at].function == through;
    for (size_t at = trial->calls - 1; at > 0; at--) {
        cum[at] += is_through[at] ? trial->weights[PDB_BEFORE][at] : 0;
        cum[calls[at].parent] += cum[at];
        sums[calls[at].function] += cum[at];
    }
}

/** Picks a function with such a share. One that makes up 95% of a caller is not, by definition, where growth starts. */
static double choose_function(struct trial *trial, double least, double most, bool is_through[CALLS])
{
    double all[FUNCTIONS], shared[FUNCTIONS];
    sum_functions(trial, 0, all, is_through);
    for (bool is_wrapped = true; is_wrapped;) {
        pdb_id function = trial->planted = pick(2, FUNCTIONS);
        if (all[function] < least || all[function] > most)
            continue;
        sum_functions(trial, function, shared, is_through);
        is_wrapped = false;
        for (pdb_id other = 1; other < FUNCTIONS; other++) {
            trial->is_with_planted[other] = shared[other] > all[other] / 10;
            is_wrapped |= other < function && shared[other] > 0.95 * fmax(all[other], all[function]);
        }
    }
    return all[trial->planted];
}

/** The growth that a test on exact sample counts finds four times in five, after correcting for the functions. */
static double smallest_growth(const struct trial *trial, double share)
{
    double all[FUNCTIONS], samples = (double)trial->setting.hosts * PROFILES * PROFILE_SAMPLES, tested = 0;
    bool is_through[CALLS];
    sum_functions(trial, 0, all, is_through);
    for (size_t function = 1; function < FUNCTIONS; function++)
        tested += all[function] * samples >= 5;
    double z = pdb_student_bound(rules.alpha / tested, 1e5) + 0.8416, count = share * samples;
    return (z * z + z * sqrt(z * z + 8 * count)) / 2 / count;
}

static void plant(struct trial *trial)
{
    bool is_through[CALLS], is_tiny = trial->setting.scenario == TINY;
    double share = choose_function(trial, is_tiny ? 1e-4 : 1e-3, is_tiny ? 4e-4 : 0.25, is_through);
    double before = is_tiny ? 2e-4 : share;
    double after = before * (1 + (is_tiny ? 0.25 : fmax(1.5 * smallest_growth(trial, share), 0.05)));
    for (size_t at = 1; at < trial->calls; at++) {
        trial->weights[PDB_BEFORE][at] *= is_through[at] ? before / share : (1 - before) / (1 - share);
        trial->weights[PDB_AFTER][at] *= is_through[at] ? after / share : (1 - after) / (1 - share);
    }
}

/** Renames a function, or inlines it into all its callers or some; on either side, so a helper may be extracted too. */
static struct pdb_error *refactor(struct trial *trial)
{
    enum { RENAME, INLINE, INLINE_SOME, KINDS } kind = pick(0, KINDS);
    bool is_through[CALLS];
    pdb_id *places = trial->places[pick(0, PDB_SIDES)], new_name;
    choose_function(trial, 1e-3, 0.25, is_through);
    PDB_TRY(add_function(trial, &new_name));
    for (size_t at = 1; at < trial->calls; at++) {
        struct pdb_call call = trial->evidence.calls.items[at];
        bool is_changed = call.function == trial->planted &&
                          (kind != INLINE_SOME || trial->evidence.calls.items[call.parent].function % 2);
        places[at] = places[call.parent];
        if (!is_changed || kind == RENAME)
            PDB_TRY(pdb_evidence_call(
                &trial->evidence, (struct pdb_call){places[at], is_changed ? new_name : call.function}, &places[at]));
    }
    return NULL;
}

/** Samples arrive as a Poisson process, `wait` being the cost that is left until the next. */
static struct pdb_error *observe(const struct trial *trial, size_t side, const double *factors,
                                 struct pdb_observation *out)
{
    double loads[HANDLERS + 2], wait = -log(uniform());
    for (size_t i = 0; i < PDB_COUNT_OF(loads); i++)
        loads[i] = out->profiles * PROFILE_SAMPLES * exp(load_noise / sqrt(out->profiles) * normal());
    for (size_t at = 1; at < trial->calls; at++) {
        double mean = trial->weights[side][at] * factors[at] * loads[trial->handlers[at]], count = 0;
        if (mean > 30)
            count = fmax(rint(mean + sqrt(mean) * normal()), 0);
        else
            wait -= mean;
        while (wait < 0) {
            wait -= log(uniform());
            count++;
        }
        out->denominator = out->total += count;
        if (count > 0)
            PDB_TRY(PDB_VEC_PUSH(trial->arena, &out->calls, (struct pdb_amount){trial->places[side][at], count}));
    }
    return NULL;
}

/** The hosts of one side have nothing to do with those of the other. Many profiles come in batches, as from a store. */
static struct pdb_error *run_fleet(struct trial *trial, size_t side)
{
    size_t hosts = trial->setting.hosts, each = trial->setting.scenario == TINY ? 5 : PROFILES;
    double profiles = trial->setting.scenario == TINY ? 50000 / (double)(hosts * each) : 1;
    struct pdb_observation *observations;
    PDB_TRY(PDB_NEW(trial->arena, hosts * each, &observations));
    for (pdb_id host = 0; host < hosts; host++) {
        double own[FUNCTIONS], loads[HANDLERS + 2] = {1}, factors[CALLS];
        for (size_t function = 1; function < FUNCTIONS; function++)
            own[function] = exp(trial->noises[function] * normal());
        for (size_t i = 1; i < PDB_COUNT_OF(loads); i++)
            loads[i] = exp(trial->noises[i] * normal());
        for (size_t at = 1; at < trial->calls; at++)
            factors[at] = own[trial->evidence.calls.items[at].function] * loads[trial->handlers[at]];
        for (struct pdb_observation *at = observations + host * each; at < observations + (host + 1) * each; at++) {
            *at = (struct pdb_observation){.run = host, .profiles = profiles, .effort = profiles};
            PDB_TRY(observe(trial, side, factors, at));
            PDB_TRY(PDB_VEC_PUSH(trial->arena, &trial->sides[side], at));
        }
    }
    return pdb_evidence_sum(&trial->evidence, trial->arena, observations, hosts * each);
}

/** The alarms of one rule in one trial, the first first. */
static void tally(const struct trial *trial, const pdb_id *alarms, size_t count, struct score *score)
{
    bool is_found = false;
    for (size_t i = 0; i < count; i++)
        is_found |= trial->is_with_planted[alarms[i]];
    score->alarms += count > 0;
    score->found += is_found;
    score->named += is_found && alarms[0] == trial->planted;
}

static struct pdb_error *try_regress(const struct trial *trial, struct score *score)
{
    struct pdb_detection detection;
    pdb_id alarms[FUNCTIONS + 1];
    size_t count = 0;
    PDB_TRY(pdb_detect(trial->arena, &trial->evidence, trial->sides, rules, &detection));
    for (size_t i = 0; i < detection.causes.len; i++)
        if (detection.causes.items[i].verdict == PDB_SLOWER)
            alarms[count++] = detection.causes.items[i].function;
    tally(trial, alarms, count, score);
    return NULL;
}

/** Both want growth of 5%. The threshold also wants half a percent of the total, and ranks by growth; the t-test over
 * the profiles wants p below 0.01, and ranks by t. */
static void try_simple_rule(const struct trial *trial, bool is_t_test, struct score *score)
{
    double means[PDB_SIDES][FUNCTIONS + 1] = {0}, squares[FUNCTIONS + 1] = {0}, n = (double)trial->sides[0].len,
                                        best = 0;
    for (size_t side = 0; side < PDB_SIDES; side++)
        for (size_t i = 0; i < trial->sides[side].len; i++) {
            const struct pdb_observation *observation = trial->sides[side].items[i];
            for (size_t k = 0; k < observation->functions.len; k++) {
                double share = observation->functions.items[k].value / observation->total;
                means[side][observation->functions.items[k].id] += share / n;
                squares[observation->functions.items[k].id] += share * share / n;
            }
        }
    double bound = is_t_test ? pdb_student_bound(rules.alpha, 2 * n - 2) : 0.005;
    pdb_id alarms[FUNCTIONS + 1];
    size_t count = 0;
    for (pdb_id function = 1; function <= FUNCTIONS; function++) {
        double base = means[PDB_BEFORE][function], new = means[PDB_AFTER][function];
        double rank = (new - base) / (is_t_test ? sqrt((squares[function] - base * base - new *new) / (n - 1)) : 1);
        if (new <= base *(1 + rules.min_change) || rank <= bound)
            continue;
        alarms[count++] = function;
        if (rank > best) {
            best = rank;
            alarms[count - 1] = alarms[0];
            alarms[0] = function;
        }
    }
    tally(trial, alarms, count, score);
}

static struct pdb_error *run_trial(struct setting setting, struct score scores[3])
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct trial *trial;
    PDB_TRY(PDB_NEW(&arena, 1, &trial));
    trial->arena = &arena;
    trial->setting = setting;
    PDB_TRY(write_program(trial));
    trial->evidence.is_share = true;
    if (setting.scenario == RENAMED)
        PDB_TRY(refactor(trial));
    else if (setting.scenario != UNCHANGED)
        plant(trial);
    for (size_t side = 0; side < PDB_SIDES; side++)
        PDB_TRY(run_fleet(trial, side));
    try_simple_rule(trial, false, &scores[1]);
    try_simple_rule(trial, true, &scores[2]);
    return try_regress(trial, &scores[0]);
}

static struct pdb_error *evaluate(int count, char **words)
{
    static const char *const rule_names[] = {"regress", "threshold", "t-test"};
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    double numbers[5] = {0};
    bool is_valid = count == 6 || count == 7;
    for (int i = 2; i < count && is_valid; i++)
        is_valid = pdb_str_to_double(pdb_str_of(words[i]), &numbers[i - 2]) && numbers[i - 2] >= 0;
    if (!is_valid || numbers[2] < 1)
        return pdb_error_new(PDB_USAGE,
                             "usage: evaluate_regress SCENARIO TRIALS SEED HOSTS NOISE_PERCENT [UNEVENNESS]");
    size_t scenario;
    PDB_TRY(pdb_choose(&arena, scenario_names, pdb_str_of(words[1]), &scenario));

    struct setting setting = {(enum scenario)scenario, (size_t)numbers[2], numbers[3] / 100, numbers[4]};
    struct score scores[PDB_COUNT_OF(rule_names)] = {0};
    random_state = (uint64_t)numbers[1] << 32;
    for (size_t i = 0; i < (size_t)numbers[0]; i++)
        PDB_TRY(run_trial(setting, scores));
    for (size_t i = 0; i < PDB_COUNT_OF(rule_names); i++)
        printf("%s %u %u %u\n", rule_names[i], scores[i].alarms, scores[i].found, scores[i].named);
    return NULL;
}

int main(int count, char **words)
{
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = evaluate(count, words);
    if (err)
        fprintf(stderr, "%s\n", pdb_error_message(err));
    return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
