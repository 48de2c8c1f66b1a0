/* Left alone, glibc returns that memory to the kernel each time, and page faults are then a quarter of a short query.
 */
#include "client/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20,
    KEPT_FREE = 32 << 20,  /* In each thread's heap. */
    OWN_MAPPING = 4 << 20, /* A block of this size grows without a copy, and goes back as soon as it is freed. */
};

void pdb_heap_tune(void)
{
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING);
    mallopt(M_TRIM_THRESHOLD, KEPT_FREE);
    mallopt(M_TOP_PAD, KEPT_FREE);

    /* Makes the heap grow now, so that it can be given huge pages. The block stays, to fill the room below the first.
     */
    char *start = sbrk(0);
    static void *volatile filler;
    filler = malloc(HUGE_PAGE - (uintptr_t)start % HUGE_PAGE);
    char *first_page = start + HUGE_PAGE - (uintptr_t)start % HUGE_PAGE, *end = sbrk(0);
    if (filler && first_page < end)
        madvise(first_page, (size_t)(end - first_page), MADV_HUGEPAGE);
}
