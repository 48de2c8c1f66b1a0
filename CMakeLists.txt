cmake_minimum_required(VERSION 3.25)
project(profdb VERSION 0.1.0 LANGUAGES C)

set(PROFDB_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(PROFDB_COVERAGE "Count the lines that run, for gcov")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_link_options(-Wl,--as-needed)
if(PROFDB_SANITIZE)
  # Instrumented code draws false reports of this kind; the ordinary build still makes the check.
  add_compile_options(-Wno-maybe-uninitialized)
  add_compile_options(-O1 -g1 -fsanitize=${PROFDB_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PROFDB_SANITIZE})
endif()
if(PROFDB_COVERAGE)
  add_compile_options(-O0 -g0 --coverage -fprofile-update=atomic)
  add_link_options(--coverage)
endif()
set(PROFDB_WARNINGS -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
                    -Wno-format-nonliteral -Werror)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LINKED REQUIRED IMPORTED_TARGET
                  sqlite3 libprotobuf-c zlib libdeflate libuv libcjson libpcre2-8 libzstd libxxhash expat libdw libelf
                  libconfuse)
# These bring in dozens of other libraries, which would slow every start. They are loaded on first use.
pkg_check_modules(ON_DEMAND REQUIRED libcurl libmicrohttpd gnutls libarchive)
pkg_check_modules(POSTGRES REQUIRED libpq)
set_source_files_properties(store/postgres/wire.c PROPERTIES INCLUDE_DIRECTORIES "${POSTGRES_INCLUDE_DIRS}")
find_library(IBERTY iberty REQUIRED)

include(deploy/cmake/generate.cmake)

file(GLOB_RECURSE LIBRARY_SOURCES CONFIGURE_DEPENDS base/*.c schema/*.c store/*.c query/*.c daemon/*.c client/*.c)
list(FILTER LIBRARY_SOURCES EXCLUDE REGEX "/client/main\\.c$")
add_library(pdb STATIC ${LIBRARY_SOURCES})
target_compile_options(pdb PUBLIC ${PROFDB_WARNINGS})
target_compile_definitions(pdb PUBLIC PDB_VERSION="${PROJECT_VERSION}")
target_include_directories(pdb PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(pdb SYSTEM PUBLIC ${ON_DEMAND_INCLUDE_DIRS})
target_link_libraries(pdb PUBLIC pdb_generated PkgConfig::LINKED ${IBERTY} Threads::Threads ${CMAKE_DL_LIBS} m)

add_executable(profdb client/main.c)
target_link_libraries(profdb PRIVATE pdb)
include(deploy/cmake/install.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
