# A project that builds gbio from its sources. GBIO_URL names the repository.
cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(gbio GIT_REPOSITORY ${GBIO_URL} GIT_TAG main)
FetchContent_MakeAvailable(gbio)

add_executable(first ../first.cpp)
target_link_libraries(first PRIVATE gbio::gbio)
