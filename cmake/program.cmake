# The `nock` program. Outside a wheel it is a client of libnock like any other.
#
# A wheel holds the engine once, in a private library that the extension and the program share. auditwheel
# would wrap a program that needs the wheel's libraries in a slow Python script, so the one on the path is a
# launcher that needs only libc, and loads the rest.

file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c)
set(python_name python3)
if(Python_FOUND)
  set(python_name python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
endif()

add_library(nock_program_settings INTERFACE)
target_include_directories(nock_program_settings INTERFACE include)
target_compile_definitions(nock_program_settings INTERFACE _GNU_SOURCE NOCK_PYTHON_NAME="${python_name}")
target_compile_options(nock_program_settings INTERFACE $<TARGET_PROPERTY:nock_settings,INTERFACE_COMPILE_OPTIONS>)
target_link_options(nock_program_settings INTERFACE $<TARGET_PROPERTY:nock_settings,INTERFACE_LINK_OPTIONS>)

add_executable(nock_launcher python/launcher/launcher.c)
target_link_libraries(nock_launcher PRIVATE nock_program_settings ${CMAKE_DL_LIBS})

if(NOT SKBUILD)
  add_executable(nock_program ${program_sources})
  target_link_libraries(nock_program PRIVATE nock_program_settings nock_library)
  file(RELATIVE_PATH libdir_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(nock_program PROPERTIES OUTPUT_NAME nock INSTALL_RPATH $ORIGIN/${libdir_from_bindir})
  install(TARGETS nock_program)
  return()
endif()

foreach(target nock_engine nock_avx2)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET default)
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  endif()
endforeach()
list(FILTER program_sources EXCLUDE REGEX "/main\\.c$")
add_library(nock_packaged SHARED ${program_sources})
target_link_libraries(nock_packaged PRIVATE nock_program_settings $<LINK_LIBRARY:WHOLE_ARCHIVE,nock_engine>)
target_link_options(nock_packaged PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/nock.map
                    LINKER:-z,defs LINKER:-z,nodelete LINKER:-Bsymbolic)
set_target_properties(nock_packaged PROPERTIES OUTPUT_NAME nock-engine)
set_target_properties(nock_launcher PROPERTIES OUTPUT_NAME nock)
install(TARGETS nock_packaged DESTINATION nock)
install(TARGETS nock_launcher DESTINATION ${SKBUILD_SCRIPTS_DIR})
