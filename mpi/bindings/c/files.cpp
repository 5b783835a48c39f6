#include "mpi/bindings/c/files.hpp"

#include "mpi/datatype/constructors.hpp"
#include "mpi/io/agreement.hpp"

namespace skua::bindings {
namespace {

constexpr kind::Choice<io::Mode> modes[] = {
    {MPI_MODE_APPEND, io::append},         {MPI_MODE_CREATE, io::create},
    {MPI_MODE_EXCL, io::exclusive},        {MPI_MODE_DELETE_ON_CLOSE, io::delete_on_close},
    {MPI_MODE_RDONLY, io::read_only},      {MPI_MODE_RDWR, io::read_write},
    {MPI_MODE_SEQUENTIAL, io::sequential}, {MPI_MODE_UNIQUE_OPEN, io::unique_open},
    {MPI_MODE_WRONLY, io::write_only}};

Ref<Errhandler>& null_file_errhandler() {
  static auto& handler = *new Ref<Errhandler>(Errhandler::returns());
  return handler;
}

// A failed request goes to its communicator's handler. This one, on a file's own, passes it to the file's.
class ToFileErrhandler final : public Errhandler {
 public:
  explicit ToFileErrhandler(const io::File& file)
      : Errhandler(Kind::communicator), file_{file.errhandler, file.index()} {}

  int handle(HandleIndex /*owner*/, const Failure& failure) const override {
    return file_.handler->handle(file_.index, failure);
  }

 private:
  ErrorOwner file_;
};

void check_conversion(int code, const char* function, const Datatype& type) {
  if (code == MPI_SUCCESS) return;
  fail(ErrorClass::conversion, "the data representation's ", function, " function returned ", code, " for ",
       type.description());
}

template <class Function>
io::Representation::Conversion conversion_by(Function* function, const char* name, void* state) {
  if (function == nullptr) return {};
  return [=](const Buffer& buffer, Count first, Count items, std::byte* in_file) {
    const MPI_Datatype type = handle_of<Datatype>(buffer.type->index());
    check_conversion(function(buffer.address, type, items, in_file, first, state), name, *buffer.type);
  };
}

}  // namespace

ErrorOwner file_error_owner(const io::File* file) {
  if (file != nullptr) return owner_of(file);
  const Guard guard(errhandler_mutex);
  return {null_file_errhandler()};
}

void set_file_errhandler(io::File* file, Errhandler& handler) {
  handler_for(Errhandler::Kind::file, handler);
  const Guard guard(errhandler_mutex);
  (file != nullptr ? file->errhandler : null_file_errhandler()) = handler;
  if (file != nullptr) file->comm().errhandler = make_ref<ToFileErrhandler>(*file);
}

int kind::AccessMode::read(Argument<int> mode) {
  int bits = 0;
  for (const auto [constant, bit] : modes) bits |= (mode.value & constant) != 0 ? bit : 0;
  return write(bits) == mode.value ? bits : -1;
}

int kind::AccessMode::write(int mode) {
  int bits = 0;
  for (const auto [constant, bit] : modes) bits |= (mode & bit) != 0 ? constant : 0;
  return bits;
}

Ref<io::File> open_file(Communicator& comm, std::string_view name, int mode, const Info& hints) {
  Ref<io::File> file = make_ref<io::File>(comm, name, mode, hints);
  set_file_errhandler(file.get(), *file_error_owner(nullptr).handler);
  return file;
}

void close_file(const InOut<kind::FileObject, MPI_File>& handle) {
  const Ref comm(handle->comm());
  io::Attempt closing;
  free_handle(handle, [&](io::File& file) {
    closing.run([&] { file.close(); });
    file.release();
  });
  // The handle is gone, but the communicator still leads to the file's handler.
  if (closing.error()) throw RequestFailure{*closing.error(), comm};
}

Ref<const Datatype> copy_for_program(const Datatype& type) {
  if (type.is_permanent()) return type;
  return make_dup(type);
}

template <class Function>
void register_datarep(std::string_view name, Function* read, Function* write,
                      MPI_Datarep_extent_function* extent, void* state) {
  const auto extent_of = [=](const Datatype& type) -> std::size_t {
    MPI_Aint bytes = 0;
    check_conversion(extent(handle_of<Datatype>(type.index()), &bytes, state), "extent", type);
    if (bytes > 0) return bytes;
    fail(bytes == MPI_UNDEFINED ? ErrorClass::value_too_large : ErrorClass::conversion,
         "the data representation gives ", type.description(), " the extent ", bytes,
         ", which must be positive");
  };
  io::Representation::add(name, conversion_by(read, "read", state), conversion_by(write, "write", state),
                          extent_of);
}

template void register_datarep(std::string_view, MPI_Datarep_conversion_function*,
                               MPI_Datarep_conversion_function*, MPI_Datarep_extent_function*, void*);
template void register_datarep(std::string_view, MPI_Datarep_conversion_function_c*,
                               MPI_Datarep_conversion_function_c*, MPI_Datarep_extent_function*, void*);

}  // namespace skua::bindings
