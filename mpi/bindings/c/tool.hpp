#pragma once

#include <cstring>

#include "mpi/bindings/c/environment.hpp"
#include "mpi/bindings/kinds/tool.hpp"

namespace skua::bindings {

// For a catch block: the tool interface's code for the current exception. No error handler hears of it.
[[gnu::cold]] int tool_failure(const char* function);

int count_of(const auto& entries) { return static_cast<int>(entries.size()); }

inline void copy_first(const std::vector<int>& indices, std::span<int> room) {
  std::copy_n(indices.begin(), std::min(indices.size(), room.size()), room.begin());
}

// Null for something that is bound to no object.
Communicator* bound_communicator(tool::Binding binding, const void* handle);
int find_performance_variable(std::string_view name, int variable_class);

inline tool::MeasuringSession& measurements(tool::HandleId session) {
  return tool::measuring_sessions().at(session);
}

// MPI_T_PVAR_ALL_HANDLES stands for all of the session's handles that allow the action.
void apply_to(tool::HandleId session, tool::HandleId handle, auto action) {
  if (handle != reinterpret_cast<tool::HandleId>(MPI_T_PVAR_ALL_HANDLES)) {
    (measurements(session).at(handle).*action)();
    return;
  }
  for (auto& [id, measurement] : measurements(session).all()) {
    if (!measurement.variable().is_level()) (measurement.*action)();
  }
}

// `*room` gives the arrays' length and gets the number of elements. Any pointer may be null.
void describe_elements(const tool::EventType& type, MPI_Datatype* types, MPI_Aint* displacements, int* room);

void register_callback(tool::HandleId registration, tool::Safety safety, void* user_data,
                       MPI_T_event_cb_function* function);
void require_callback(tool::HandleId registration, tool::Safety safety);
void set_dropped_handler(tool::HandleId registration, MPI_T_event_dropped_cb_function* function);
void free_registration(tool::HandleId registration, void* user_data, MPI_T_event_free_cb_function* function);

}  // namespace skua::bindings
