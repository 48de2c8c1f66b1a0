/* The checksum of a profile's own row, and of the labels of its series. Only `verify` checks it. */
#pragma once

#include "store/writer.h"

struct pdb_profile_facts {
    struct pdb_labels labels;
    int64_t time, duration, work, sample_count;
    struct pdb_str format;
    struct pdb_digest digest;
};

int32_t pdb_profile_checksum(const struct pdb_profile_facts *facts);
