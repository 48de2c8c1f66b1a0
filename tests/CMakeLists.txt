pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)

# The suites with the label "database" are run on each engine. They are those that show a sign of storing anything,
# less those that choose their engines themselves.
function(label_if_it_stores name path signs)
  file(READ ${path} text)
  if(text MATCHES "${signs}" AND NOT text MATCHES "pytestmark = (sqlite_only|own_engines)")
    set_tests_properties(${name} PROPERTIES LABELS database)
  endif()
endfunction()

# Each unit/*_test.c is a cmocka program; the other files there are their shared support.
file(GLOB SUPPORT_SOURCES CONFIGURE_DEPENDS unit/*.c)
list(FILTER SUPPORT_SOURCES EXCLUDE REGEX "_test\\.c$")
add_library(test_support STATIC ${SUPPORT_SOURCES})
target_link_libraries(test_support PUBLIC pdb PkgConfig::CMOCKA PkgConfig::LIBPQ)

file(GLOB UNIT_TESTS CONFIGURE_DEPENDS unit/*_test.c)
foreach(path ${UNIT_TESTS})
  cmake_path(GET path STEM name)
  add_executable(${name} ${path})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  label_if_it_stores(${name} ${path} "store_support")
endforeach()

# The fault sweeps put stand-ins between the product and these functions.
file(GLOB FAULT_SOURCES CONFIGURE_DEPENDS faults/*.c)
set(WRAPPED pdb_arena_alloc pdb_arena_alloc_raw pdb_arena_copy pdb_arena_grow pdb_time_now pdb_time_monotonic
            pthread_create fts_open)
list(TRANSFORM WRAPPED PREPEND LINKER:--wrap=)
add_executable(faults_test ${FAULT_SOURCES})
target_link_libraries(faults_test PRIVATE test_support)
target_link_options(faults_test PRIVATE ${WRAPPED})
add_test(NAME faults_test COMMAND faults_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# Any headers can be used together: this compiles all of them at once, so no name may be defined in two.
file(GLOB_RECURSE HEADERS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ../base/*.h ../schema/*.h ../store/*.h ../query/*.h ../daemon/*.h ../client/*.h)
list(TRANSFORM HEADERS REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN HEADERS "" INCLUDES)
file(CONFIGURE OUTPUT all_headers.c CONTENT "${INCLUDES}" @ONLY)
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.c)
target_link_libraries(all_headers PRIVATE pdb PkgConfig::LIBPQ)

# Each bench/*.c is a tool of the benchmark.
file(GLOB BENCH_TOOLS CONFIGURE_DEPENDS bench/*.c)
foreach(path ${BENCH_TOOLS})
  cmake_path(GET path STEM name)
  add_executable(${name} ${path})
  target_link_libraries(${name} PRIVATE pdb)
endforeach()

add_subdirectory(fuzz)

# Debian's Python comes first, since that is the one for which its pytest is installed.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB END_TO_END_TESTS CONFIGURE_DEPENDS e2e/test_*.py)
foreach(path ${END_TO_END_TESTS})
  cmake_path(GET path STEM name)
  add_test(NAME ${name} COMMAND ${PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${path}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
                       ENVIRONMENT "PROFDB_PROGRAM=${PROJECT_BINARY_DIR}/profdb;PROFDB_SANITIZE=${PROFDB_SANITIZE}"
                       TIMEOUT 900)
  label_if_it_stores(${name} ${path} "\"(ingest|serve|web)\"|[dD]aemon")
endforeach()
