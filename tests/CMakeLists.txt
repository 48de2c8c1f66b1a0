pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each unit/*_test.c is a cmocka program; the other files there are their shared support.
file(GLOB SUPPORT_SOURCES CONFIGURE_DEPENDS unit/*.c)
list(FILTER SUPPORT_SOURCES EXCLUDE REGEX "_test\\.c$")
add_library(test_support STATIC ${SUPPORT_SOURCES})
target_link_libraries(test_support PUBLIC pdb PkgConfig::CMOCKA)

file(GLOB UNIT_TESTS CONFIGURE_DEPENDS unit/*_test.c)
foreach(path ${UNIT_TESTS})
  cmake_path(GET path STEM name)
  add_executable(${name} ${path})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# Each bench/*.c is a tool of the benchmark.
file(GLOB BENCH_TOOLS CONFIGURE_DEPENDS bench/*.c)
foreach(path ${BENCH_TOOLS})
  cmake_path(GET path STEM name)
  add_executable(${name} ${path})
  target_link_libraries(${name} PRIVATE pdb)
endforeach()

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
endforeach()
