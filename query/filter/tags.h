/* The filters that look at sample labels, which pprof calls tags. */
#pragma once

#include "base/regex.h"
#include "schema/profile.h"

/** Keeps, or drops, the samples that fit "[key=]value". The value is a range over numeric labels (N, N:, :N or N:M,
 * with units), or else patterns over text labels: with a key any must match a value, without one each must match a
 * "key:value". Sets *matched to whether any sample fits. */
struct pdb_error *pdb_tags_filter_samples(struct pdb_profile *profile, struct pdb_str expression, bool keep_matching,
                                          bool *matched);
/** Keeps, or removes, the labels whose key matches. Samples stay. */
struct pdb_error *pdb_tags_filter_keys(struct pdb_profile *profile, struct pdb_regex *regex, bool keep_matching,
                                       bool *matched);
/** Whether the expression is a range of numbers, not a list of patterns. */
bool pdb_tags_is_range(struct pdb_str expression);
