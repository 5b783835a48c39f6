#pragma once

#include "mpi/bindings/fortran/from_fortran.hpp"
#include "mpi/bindings/kinds/buffers.hpp"
#include "mpi/bindings/kinds/communicators.hpp"
#include "mpi/core/attributes.hpp"
#include "mpi/core/error_codes.hpp"
#include "transport/faults.hpp"

namespace skua::bindings {

// The predefined keys have no object, so nothing can set, delete or free them.
template <>
struct HandleTraits<Keyval> {
  using Handle = int;
  static constexpr int kind = 9;
  static constexpr NumberedHandle predefined[] = {{static_cast<std::uint32_t>(MPI_KEYVAL_INVALID), 0}};
  static constexpr HandleWords words = {ErrorClass::keyval, "attribute key made by the program",
                                        "MPI_KEYVAL_INVALID"};
};

template <class T>
constexpr Keyval::Kind keyval_kind = std::is_same_v<T, Communicator> ? Keyval::Kind::communicator
                                     : std::is_same_v<T, Datatype>   ? Keyval::Kind::datatype
                                                                     : Keyval::Kind::window;

namespace kind {

template <class T>
struct KeyvalOf : Object<Keyval> {
  static Keyval& read(Argument<int> handle) {
    Keyval& keyval = Object::read(handle);
    if (keyval.kind() != keyval_kind<T>) {
      fail(ErrorClass::keyval, handle.name, " was not created for a ", HandleTraits<T>::words.noun);
    }
    return keyval;
  }
};

}  // namespace kind

template <class T>
class ProgramKeyval : public Keyval {
 public:
  using Copy = int(Handle<T>, int, void*, void*, void*, int*);
  using Delete = int(Handle<T>, int, void*, void*);

  ProgramKeyval(Copy* copy, Delete* erase, void* state)
      : Keyval(keyval_kind<T>), copy_(copy), delete_(erase), state_(state) {
    if (const auto extra_state = fortran_extra_state(state)) {
      fortran_ = {reinterpret_cast<void*>(copy), reinterpret_cast<void*>(erase), *extra_state};
    }
  }

  std::optional<void*> copy_value(HandleIndex owner, void* value) const override {
    if (fortran_) return fortran_->copy_value(as_integer(owner), handle_of<Keyval>(index()), value);
    const std::optional<void*> copy = copy_in_c(owner, value);
    if (copy) hold_attribute(*copy);
    return copy;
  }

  void delete_value(HandleIndex owner, void* value) const override {
    const int keyval = handle_of<Keyval>(index());
    if (fortran_) {
      fortran_->delete_value(as_integer(owner), keyval, value);
    } else if (delete_ != nullptr) {
      check_callback(delete_(handle_of<T>(owner), keyval, value, state_), "attribute delete");
    }
    release_attribute(value);
  }

 private:
  static int as_integer(HandleIndex owner) { return Handles<T>::to_int(handle_of<T>(owner)); }

  std::optional<void*> copy_in_c(HandleIndex owner, void* value) const {
    if (copy_ == nullptr) return std::nullopt;
    // In the standard ABI this is a number, not a function.
    if (reinterpret_cast<void*>(copy_) == reinterpret_cast<void*>(MPI_DUP_FN)) return value;
    void* copy = nullptr;
    int flag = 0;
    check_callback(copy_(handle_of<T>(owner), handle_of<Keyval>(index()), state_, value, &copy, &flag),
                   "attribute copy");
    return flag != 0 ? std::optional(copy) : std::nullopt;
  }

  Copy* copy_;
  Delete* delete_;
  void* state_;
  mutable std::optional<FortranKeyval> fortran_;
};

template <class T>
Ref<Keyval> make_keyval(typename ProgramKeyval<T>::Copy* copy, typename ProgramKeyval<T>::Delete* erase,
                        void* state) {
  return make_ref<ProgramKeyval<T>>(copy, erase, state);
}

// Programs free a key in its delete callback, which runs once for each object. So while attributes keep
// the key alive, freeing it again does nothing.
template <class Kind>
void free_keyval(const InOut<Kind, int>& keyval) {
  if (held_handles<Keyval>.count(keyval->index()) == 0) {
    keyval = nullptr;
  } else {
    free_handle(keyval);
  }
}

inline void set_attribute(AttributeSet& attributes, Keyval& keyval, void* value, HandleIndex owner) {
  // First, since the value that it replaces may be the same.
  hold_attribute(value);
  try {
    attributes.set(keyval, value, owner);
  } catch (...) {
    release_attribute(value);
    throw;
  }
}

inline bool give_attribute(std::optional<void*> value, void*& result) {
  if (value) result = *value;
  return value.has_value();
}

// Every communicator has the predefined attributes. The program gets a pointer to each one's value.
inline std::optional<void*> communicator_attribute(const Communicator& comm, Argument<int> keyval) {
  const pmix::Job& job = runtime::job();
  static int tag_bound = Communicator::max_tag;
  static int host = MPI_PROC_NULL;
  static int io = MPI_ANY_SOURCE;
  static int clock_is_global = kind::Logical::write(std::ssize(job.local_ranks) == job.size);
  static int app_number = job.app_number;
  static int universe_size = job.universe_size;
  static int is_tolerant = kind::Logical::write(faults::are_tolerated);
  static int last_used_code = 0;
  switch (keyval.value) {
    case MPI_TAG_UB: return &tag_bound;
    case MPI_HOST: return &host;
    case MPI_IO: return &io;
    case MPI_WTIME_IS_GLOBAL: return &clock_is_global;
    case MPI_APPNUM: return &app_number;
    case MPI_UNIVERSE_SIZE: return &universe_size;
    case MPIX_FT: return &is_tolerant;
    case MPI_LASTUSEDCODE:
      std::atomic_ref(last_used_code).store(abi_error_code(error_codes::last_used()));
      return &last_used_code;
    default: return comm.attributes.get(kind::KeyvalOf<Communicator>::read(keyval));
  }
}

}  // namespace skua::bindings
