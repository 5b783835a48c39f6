#pragma once

#include "mpi/bindings/c/errors.hpp"
#include "mpi/bindings/kinds/buffers.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/io/access.hpp"

namespace skua::bindings {

using io::Direction;
using io::Pointer;

template <>
struct HandleTraits<io::File> {
  using Handle = MPI_File;
  static constexpr int kind = 4;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_File};
  static constexpr HandleWords words = {ErrorClass::file, "file", "MPI_FILE_NULL"};
};

template <>
inline constexpr Errhandler::Kind errhandler_kind<io::File> = Errhandler::Kind::file;

// In these two, null stands for MPI_FILE_NULL.
ErrorOwner file_error_owner(const io::File* file);
void set_file_errhandler(io::File* file, Errhandler& handler);

namespace kind {

struct FileObject : Object<io::File> {
  static ErrorOwner owner(MPI_File handle) { return file_error_owner(find_object<io::File>(handle)); }
};

struct FileOrNull : FileObject {
  static io::File* read(Argument<MPI_File> handle) {
    return handle.value == MPI_FILE_NULL ? nullptr : &FileObject::read(handle);
  }
};

// For a call that has no file yet, whose failure goes to the handler of MPI_FILE_NULL.
template <class Kind>
struct WithoutFile : Kind {
  static ErrorOwner owner(auto /*value*/) { return file_error_owner(nullptr); }
};
using FileComm = WithoutFile<Intracomm>;
using FileName = WithoutFile<String>;
using NewDatarep = WithoutFile<BoundedString<MPI_MAX_DATAREP_STRING, ErrorClass::arg, 1>>;

struct AccessMode {
  // Any bit that is not a file's makes it a mode that the core refuses.
  static int read(Argument<int> mode);
  static int write(int mode);
};

struct SeekOrigin : Enumeration<SeekOrigin> {
  static constexpr Choice<io::Whence> choices[] = {{MPI_SEEK_SET, io::Whence::start},
                                                   {MPI_SEEK_CUR, io::Whence::current},
                                                   {MPI_SEEK_END, io::Whence::end}};
  static constexpr const char* expected = "MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END";
};

struct ViewDisplacement {
  static std::optional<io::Offset> read(Argument<MPI_Offset> given) {
    return given.value == MPI_DISPLACEMENT_CURRENT ? std::nullopt : std::optional<io::Offset>(given.value);
  }
};

}  // namespace kind

Ref<io::File> open_file(Communicator& comm, std::string_view name, int mode, const Info& hints);
void close_file(const InOut<kind::FileObject, MPI_File>& handle);

// A predefined type itself, or a duplicate that the program frees.
Ref<const Datatype> copy_for_program(const Datatype& type);

// `Function` is the int or the _c form of a conversion function.
template <class Function>
void register_datarep(std::string_view name, Function* read, Function* write,
                      MPI_Datarep_extent_function* extent, void* state);

}  // namespace skua::bindings
