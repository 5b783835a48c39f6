add_executable(pmix_rank pmix_rank.cpp)
target_link_libraries(pmix_rank PRIVATE skua_pmix_client)
