# The system's libraries, as the target nock_dependencies. Whatever is missing is named in one message.

set(missing_packages "")

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing_packages pkg-config)
endif()

# A wheel carries the libraries, and so their licences.
macro(nock_carry_licence name package)
  if(SKBUILD AND EXISTS /usr/share/doc/${package}/copyright)
    install(FILES /usr/share/doc/${package}/copyright
            DESTINATION ${SKBUILD_METADATA_DIR}/licenses/libraries RENAME ${name}.txt)
  endif()
endmacro()

# Defines PkgConfig::<name>, or notes the Debian package that provides it.
macro(nock_require name module package)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${package})
  endif()
  nock_carry_licence(${name} ${package})
endmacro()

nock_require(zstd libzstd libzstd-dev)
nock_require(lz4 liblz4 liblz4-dev)
nock_require(deflate libdeflate libdeflate-dev)
nock_require(zlib zlib zlib1g-dev)
nock_require(lzma liblzma liblzma-dev)
nock_require(minizip minizip libminizip-dev)
nock_require(brotli "libbrotlidec;libbrotlienc" libbrotli-dev)
nock_require(snappy snappy libsnappy-dev)
nock_require(pcre2 libpcre2-8 libpcre2-dev)
nock_require(xxhash libxxhash libxxhash-dev)
nock_require(sleef sleef libsleef-dev)
nock_require(utf8proc libutf8proc libutf8proc-dev)
# The parser goes in statically, with its symbols hidden: as a shared library it would cost each start its
# 9,000 relocations, and export PostgreSQL's own names. Of protobuf-c it needs only the header.
find_library(pg_query_LIBRARY NAMES libpg_query.a pg_query)
find_path(pg_query_INCLUDE_DIR pg_query/pg_query.pb-c.h)
find_path(protobuf_c_INCLUDE_DIR protobuf-c/protobuf-c.h)
if(NOT pg_query_LIBRARY OR NOT pg_query_INCLUDE_DIR)
  list(APPEND missing_packages libpg-query-dev)
endif()
if(NOT protobuf_c_INCLUDE_DIR)
  list(APPEND missing_packages libprotobuf-c-dev)
endif()
nock_carry_licence(pg_query libpg-query-dev)
find_package(BZip2 QUIET)
if(NOT BZIP2_FOUND)
  list(APPEND missing_packages libbz2-dev)
endif()
nock_carry_licence(bzip2 libbz2-dev)
if(NOCK_TESTS)
  nock_require(cmocka cmocka libcmocka-dev)
endif()
if(NOCK_PYTHON)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    list(APPEND missing_packages python3-dev)
  endif()
endif()

if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "nock cannot be built without: ${names}\nOn Debian or Ubuntu, install them with:\n"
                      "    sudo apt-get install ${names}\n")
endif()

find_package(Threads REQUIRED)
add_library(nock_dependencies INTERFACE)
# xxHash is used from its header alone.
target_include_directories(nock_dependencies INTERFACE ${xxhash_INCLUDE_DIRS})
target_link_libraries(nock_dependencies INTERFACE
  PkgConfig::zstd PkgConfig::lz4 PkgConfig::deflate PkgConfig::zlib PkgConfig::brotli PkgConfig::snappy
  BZip2::BZip2 PkgConfig::lzma PkgConfig::minizip
  PkgConfig::pcre2 PkgConfig::sleef PkgConfig::utf8proc ${pg_query_LIBRARY} Threads::Threads m ${CMAKE_DL_LIBS})
target_include_directories(nock_dependencies SYSTEM INTERFACE ${pg_query_INCLUDE_DIR} ${protobuf_c_INCLUDE_DIR})
target_link_options(nock_dependencies INTERFACE LINKER:--exclude-libs,libpg_query.a)
