/* Tests on a pair of costs, given their noise. */
#include <math.h>

#include "query/regress/noise.h"

/** Of the negative binomial distribution, whose variance has the same two terms. */
static double deviance(struct pdb_variance variance, double observed, double expected)
{
    /* The floors keep both terms within reach of a double's precision. */
    double linear = fmax(variance.linear, 1e-6 * variance.square * expected);
    double shape = linear / fmax(variance.square, 1e-9);
    double own = observed > 0 ? observed * log(observed / expected) : 0;
    return 2 * (own - (observed + shape) * log1p((observed - expected) / (expected + shape))) / linear;
}

static struct pdb_variance variance_at(const struct pdb_noise *noise, size_t side, double cost)
{
    double room = noise->is_share ? fmax(1 - cost, 0.01) : 1;
    return (struct pdb_variance){noise->sides[side].linear * room, noise->sides[side].square * room * room};
}

double pdb_noise_score(const struct pdb_noise *noise, struct pdb_pair cost)
{
    if (cost.base == cost.new)
        return 0;
    double common = (cost.base + cost.new) / 2;
    struct pdb_variance base = variance_at(noise, PDB_BEFORE, common), new = variance_at(noise, PDB_AFTER, common);
    for (int round = 0; round < 3; round++) {
        double of_base = base.linear + base.square * common, of_new = new.linear + new.square *common;
        common = (cost.base * of_new + cost.new *of_base) / (of_base + of_new);
    }
    double square = deviance(base, cost.base, common) + deviance(new, cost.new, common);
    /* However surely a cost was absent on one side, it is no surer than its spread on the other allows. */
    double spread = base.square * cost.base * cost.base + new.square *cost.new *cost.new;
    if (spread > 0)
        square = fmin(square, pow(pdb_growth(cost), 2) / spread);
    return copysign(sqrt(fmax(square, 0)), pdb_growth(cost));
}

double pdb_pair_tilt(struct pdb_pair pair)
{
    return pair.base + pair.new > 0 ? pdb_growth(pair) / (pair.base + pair.new) : 0;
}

/** The squared distance, in standard errors, from a cost to one with the given tilt. */
static double misfit(const struct pdb_noise *noise, struct pdb_pair cost, double tilt)
{
    double sum = cost.base + cost.new, parts[PDB_SIDES] = {(1 - tilt) / 2, (1 + tilt) / 2}, variance = 0;
    for (size_t side = 0; side < PDB_SIDES; side++) {
        double expected = sum * parts[side], other = parts[1 - side];
        variance += other * other * expected * (noise->sides[side].linear + noise->sides[side].square * expected);
    }
    return variance > 0 ? pow(cost.new - sum *parts[PDB_AFTER], 2) / variance : 0;
}

bool pdb_noise_lags(const struct pdb_noise *noise, struct pdb_pair part, struct pdb_pair changed, double margin)
{
    /* With enough samples no two parts change alike, so one that keeps up with most of the change does not lag. */
    double lead = pdb_pair_tilt(changed);
    if (pdb_pair_tilt(part) * lead >= 0.6 * lead * lead)
        return false;
    struct pdb_pair whole = part;
    pdb_pair_add(&whole, changed);
    double in_proportion = misfit(noise, part, pdb_pair_tilt(whole)) + misfit(noise, changed, pdb_pair_tilt(whole));
    return in_proportion > fmax(fmin(misfit(noise, part, 0), 9), margin);
}
