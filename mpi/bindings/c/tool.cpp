#include "mpi/bindings/c/tool.hpp"

#include <new>
#include <set>

#include "mpi/core/error_codes.hpp"

namespace skua::bindings {
namespace {

using kind::CallbackSafety;
using kind::RegistrationHandle;

auto& known_enumerations() { return tool::everlasting<std::set<const tool::Enumeration*>>(); }

int tool_code(const char* function, ErrorClass error_class, const char* cause) {
  const int code = static_cast<int>(is_tool_error(error_class) ? error_class : ErrorClass::tool_invalid);
  error_codes::remember(code, concat(function, ": ", cause));
  return abi_error_code(code);
}

}  // namespace

const tool::Enumeration& kind::ToolEnumeration::read(Argument<MPI_T_enum> handle) {
  const auto* enumeration = reinterpret_cast<const tool::Enumeration*>(handle.value);
  if (enumeration == nullptr || !known_enumerations().contains(enumeration)) {
    fail(ErrorClass::tool_invalid_handle, handle.name, " is not an enumeration");
  }
  return *enumeration;
}

MPI_T_enum kind::ToolEnumeration::write(const tool::Enumeration* enumeration) {
  known_enumerations().insert(enumeration);
  return reinterpret_cast<MPI_T_enum>(const_cast<tool::Enumeration*>(enumeration));
}

int tool_failure(const char* function) {
  try {
    throw;
  } catch (const Error& error) {
    return tool_code(function, error.error_class(), error.what());
  } catch (const std::bad_alloc&) {
    return tool_code(function, ErrorClass::tool_memory, "out of memory");
  }
}

Communicator* bound_communicator(tool::Binding binding, const void* handle) {
  if (binding == tool::Binding::none) return nullptr;
  const MPI_Comm* comm = non_null(Argument{static_cast<const MPI_Comm*>(handle), "obj_handle"});
  return &kind::Comm::read({*comm, "obj_handle"});
}

int find_performance_variable(std::string_view name, int variable_class) {
  const int index = tool::index_of(tool::performance_variables(), name);
  if (kind::VariableClass::write(tool::performance_variables()[index].variable_class) != variable_class) {
    fail(ErrorClass::tool_invalid_name, name, " is of another class");
  }
  return index;
}

void describe_elements(const tool::EventType& type, MPI_Datatype* types, MPI_Aint* displacements, int* room) {
  if (room == nullptr) return;
  const int count = count_of(type.elements.items);
  for (int index = 0; index < std::min(count, *room); ++index) {
    if (types != nullptr) types[index] = MPI_COUNT;
    if (displacements != nullptr) displacements[index] = index * MPI_Aint{sizeof(MPI_Count)};
  }
  *room = count;
}

void register_callback(tool::HandleId registration, tool::Safety safety, void* user_data,
                       MPI_T_event_cb_function* function) {
  tool::Registration& target = tool::Registration::at(registration);
  if (function == nullptr) return target.remove_callback(safety);
  const auto call = [function](tool::HandleId occurrence, tool::HandleId id, tool::Safety needed,
                               void* data) {
    function(kind::EventInstance::write(occurrence), RegistrationHandle::write(id),
             CallbackSafety::write(needed), data);
  };
  target.set_callback(safety, {call, user_data});
}

void require_callback(tool::HandleId registration, tool::Safety safety) {
  if (!tool::Registration::at(registration).has_callback(safety)) {
    fail(ErrorClass::tool_invalid, "no callback is registered for this cb_safety");
  }
}

void set_dropped_handler(tool::HandleId registration, MPI_T_event_dropped_cb_function* function) {
  auto& on_dropped = tool::Registration::at(registration).on_dropped;
  on_dropped = nullptr;
  if (function == nullptr) return;
  on_dropped = [function](std::int64_t count, tool::HandleId id, tool::Safety needed, void* data) {
    function(count, RegistrationHandle::write(id), 0, CallbackSafety::write(needed), data);
  };
}

void free_registration(tool::HandleId registration, void* user_data, MPI_T_event_free_cb_function* function) {
  tool::Registration::remove(registration);
  if (function == nullptr) return;
  function(RegistrationHandle::write(registration), CallbackSafety::write(tool::callback_safety()),
           user_data);
}

}  // namespace skua::bindings
