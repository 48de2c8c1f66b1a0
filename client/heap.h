/* Tunes the allocator for arenas, which take a few megabytes and give them all back, many times over. */
#pragma once

/** Call it first in main. */
void pdb_heap_tune(void);
