# The shared library libnock, and what `cmake --install` puts beside it. It is linked from the engine's own
# objects, so it costs no second compilation.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

file(STRINGS include/nock.h version_line REGEX "^#define NK_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" nock_version "${version_line}")

# The API's objects pull in what they need of the engine. Only nock.h's functions have default visibility, and
# the version script also hides the symbols of static dependencies.
add_library(nock_library SHARED $<FILTER:$<TARGET_OBJECTS:nock_engine>,INCLUDE,/src/api/>)
target_link_libraries(nock_library PRIVATE nock_engine)
target_include_directories(nock_library INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set(version_script ${PROJECT_SOURCE_DIR}/cmake/nock.map)
# Arrow batches and a signal handler may outlive a dlclose, so the library stays mapped.
target_link_options(nock_library PRIVATE LINKER:--version-script=${version_script} LINKER:-z,defs
                    LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
set_target_properties(nock_library PROPERTIES OUTPUT_NAME nock EXPORT_NAME nock LINKER_LANGUAGE C
                      VERSION ${nock_version} SOVERSION 0 LINK_DEPENDS ${version_script})

# The package files find the prefix from where they lie, so `--install --prefix` and moving the tree work.
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})
file(RELATIVE_PATH libdir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/nock.pc.in nock.pc @ONLY)
write_basic_package_version_file(nockConfigVersion.cmake VERSION ${nock_version} COMPATIBILITY AnyNewerVersion)

install(TARGETS nock_library EXPORT nock)
install(FILES include/nock.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/nock.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/nockConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/nock)
install(EXPORT nock NAMESPACE nock:: FILE nockConfig.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/nock)
