#include "store/inspect/checksum.h"

#include <endian.h>
#include <xxhash.h>

static uint64_t add_text(uint64_t sum, struct pdb_str text)
{
    return XXH3_64bits_withSeed(text.data, text.len, sum);
}

int32_t pdb_profile_checksum(const struct pdb_profile_facts *facts)
{
    const uint64_t numbers[] = {
        htole64((uint64_t)facts->time),         htole64((uint64_t)facts->duration), htole64((uint64_t)facts->work),
        htole64((uint64_t)facts->sample_count), htole64(facts->digest.high),        htole64(facts->digest.low),
    };
    uint64_t sum = add_text(XXH3_64bits(numbers, sizeof numbers), facts->format);
    for (size_t i = 0; i < facts->labels.len; i++)
        sum = add_text(add_text(sum, facts->labels.items[i].key), facts->labels.items[i].text);
    return (int32_t)(sum & INT32_MAX);
}
