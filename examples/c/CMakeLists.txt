cmake_minimum_required(VERSION 3.16)
project(group_sales C)

find_package(nock 0.1 REQUIRED)
add_executable(group_sales group_sales.c)
target_link_libraries(group_sales PRIVATE nock::nock)
