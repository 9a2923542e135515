# Builds the core's extension module. scikit-build-core runs this: see pyproject.toml.
cmake_minimum_required(VERSION 3.26)
project(opspec LANGUAGES NONE)

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
    unset(CMAKE_CXX_COMPILER CACHE)  # so that the next attempt looks again
    message(FATAL_ERROR "Building opspec from source needs a C++17 compiler, and none works here. "
                        "Install g++ 11 or later (apt install g++, or dnf install gcc-c++), or set CXX.")
endif()
enable_language(CXX)

find_package(Python 3.11 COMPONENTS Interpreter Development.SABIModule)
if(NOT Python_Development.SABIModule_FOUND)
    message(FATAL_ERROR "Building opspec from source needs Python's headers, and Python.h was not found. "
                        "Install them (apt install python3-dev, or dnf install python3-devel).")
endif()
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS opspec/core/*.cpp opspec/core/python/*.cpp)
Python_add_library(_native MODULE USE_SABI 3.11 WITH_SOABI ${sources})
# As one unit it builds in a third of the time, and small functions are inlined across files.
set_target_properties(_native PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF CXX_VISIBILITY_PRESET hidden
                      VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(_native PRIVATE -fno-fast-math -ffp-contract=off -fno-math-errno -Wall -Wextra)
target_link_libraries(_native PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS _native DESTINATION opspec/core)

if(NOT SKBUILD_STATE STREQUAL "editable")
    install(DIRECTORY specs generated .agents DESTINATION opspec/_bundled PATTERN __pycache__ EXCLUDE
            PATTERN LANGUAGE.md EXCLUDE)
    install(FILES docs/language.md DESTINATION opspec/_bundled/.agents/guidance RENAME LANGUAGE.md)
endif()
