#pragma once

#include "mpi/bindings/kinds/buffers.hpp"
#include "mpi/bindings/kinds/communicators.hpp"
#include "mpi/tool/control_variables.hpp"
#include "mpi/tool/events.hpp"
#include "mpi/tool/performance_variables.hpp"

// The kinds of parameter of the tool interface.
namespace skua::bindings {

inline constexpr tool::HandleId no_handle = 0;

namespace kind {

template <class Kind>
struct Maybe {
  template <class C>
  struct Result {
    const Result& operator=(auto&& value) const {
      if (target != nullptr) *target = Kind::write(std::forward<decltype(value)>(value));
      return *this;
    }
    C* target;
  };

  template <class C>
  static Result<C> read(Argument<C*> pointer) {
    return {pointer.value};
  }
};

// `*length` gives the buffer's size and gets the size that the whole text needs.
struct MaybeText {
  static MaybeText read(Argument<char*> buffer, Argument<int*> length) { return {buffer, length.value}; }
  const MaybeText& operator=(std::string_view text) const {
    if (length != nullptr) *length = copy_text(text, buffer, buffer.value != nullptr ? *length : 0);
    return *this;
  }

  Argument<char*> buffer;
  int* length;
};

template <auto entries>
struct EntryOf {
  static const auto& read(Argument<int> index) { return tool::entry_at(entries(), index.value); }
};

template <class C>
struct ToolHandle {
  static tool::HandleId read(Argument<C> handle) { return reinterpret_cast<tool::HandleId>(handle.value); }
  static C write(tool::HandleId id) { return reinterpret_cast<C>(id); }
};
using RegistrationHandle = ToolHandle<MPI_T_event_registration>;

struct EventInstance : ToolHandle<MPI_T_event_instance> {
  static const tool::Occurrence& read(Argument<MPI_T_event_instance> handle) {
    return tool::occurrences().at(ToolHandle::read(handle));
  }
};

struct ToolEnumeration {
  static const tool::Enumeration& read(Argument<MPI_T_enum> handle);
  static MPI_T_enum write(const tool::Enumeration* enumeration);
};

struct VariableType {
  static MPI_Datatype write(PredefinedType type) {
    return handle_of<Datatype>(static_cast<HandleIndex>(type));
  }
};

struct SourceOrder {
  static MPI_T_source_order write(MPI_T_source_order order) { return order; }
};

struct Verbosity : Enumeration<Verbosity> {
  static constexpr Choice<tool::Verbosity> choices[] = {
      {MPI_T_VERBOSITY_USER_BASIC, tool::Verbosity::user_basic},
      {MPI_T_VERBOSITY_USER_DETAIL, tool::Verbosity::user_detail},
      {MPI_T_VERBOSITY_TUNER_BASIC, tool::Verbosity::tuner_basic},
      {MPI_T_VERBOSITY_TUNER_DETAIL, tool::Verbosity::tuner_detail}};
};

struct Binding : Enumeration<Binding> {
  static constexpr Choice<tool::Binding> choices[] = {{MPI_T_BIND_NO_OBJECT, tool::Binding::none},
                                                      {MPI_T_BIND_MPI_COMM, tool::Binding::communicator}};
};

struct Scope : Enumeration<Scope> {
  static constexpr Choice<tool::Scope> choices[] = {{MPI_T_SCOPE_READONLY, tool::Scope::read_only},
                                                    {MPI_T_SCOPE_LOCAL, tool::Scope::local},
                                                    {MPI_T_SCOPE_ALL_EQ, tool::Scope::all_equal}};
};

struct VariableClass : Enumeration<VariableClass> {
  static constexpr Choice<tool::VariableClass> choices[] = {
      {MPI_T_PVAR_CLASS_LEVEL, tool::VariableClass::level},
      {MPI_T_PVAR_CLASS_HIGHWATERMARK, tool::VariableClass::high_water_mark},
      {MPI_T_PVAR_CLASS_COUNTER, tool::VariableClass::counter},
      {MPI_T_PVAR_CLASS_AGGREGATE, tool::VariableClass::aggregate}};
};

struct CallbackSafety : Enumeration<CallbackSafety> {
  static constexpr Choice<tool::Safety> choices[] = {
      {MPI_T_CB_REQUIRE_NONE, tool::Safety::none},
      {MPI_T_CB_REQUIRE_MPI_RESTRICTED, tool::Safety::mpi_restricted},
      {MPI_T_CB_REQUIRE_THREAD_SAFE, tool::Safety::thread_safe},
      {MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE, tool::Safety::async_signal_safe}};
  static constexpr const char* expected = "one of the MPI_T_CB_REQUIRE_ constants";

  static tool::Safety read(Argument<MPI_T_cb_safety> given) {
    return Enumeration::read({given.value, given.name});
  }
  static MPI_T_cb_safety write(tool::Safety safety) {
    return static_cast<MPI_T_cb_safety>(Enumeration::write(safety));
  }
};

}  // namespace kind
}  // namespace skua::bindings
