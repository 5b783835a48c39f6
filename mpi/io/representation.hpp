#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "mpi/datatype/buffer.hpp"

namespace skua::io {

// How data is held in a file. This class is the native form; others derive from it. None is ever destroyed.
class Representation {
 public:
  // Converts `items` entries of the buffer's type map, from entry `first` on, to or from `in_file`.
  using Conversion = std::function<void(const Buffer& buffer, Count first, Count items, std::byte* in_file)>;
  using Extent = std::function<std::size_t(const Datatype& predefined)>;

  explicit Representation(std::string_view name) : name_(name) {}
  virtual ~Representation() = default;

  static const Representation& named(std::string_view name);
  // MPI_Register_datarep. An empty conversion copies bytes as they are.
  static void add(std::string_view name, Conversion read, Conversion write, Extent extent);

  const std::string& name() const { return name_; }
  virtual bool is_native() const { return true; }

  // The bytes of data that one element has in a file.
  virtual std::size_t size_of(const Datatype& type) const { return type.size(); }
  // A type that lies as this one does in a file.
  Ref<const Datatype> layout_of(const Datatype& type) const;

  // `in_file` has room for all of the buffer.
  virtual void encode(const Buffer& from, std::byte* in_file) const;
  // Converts the whole items among the first `bytes`, and returns their size in memory.
  virtual std::size_t decode(std::byte* in_file, std::size_t bytes, const Buffer& to) const;

 private:
  std::string name_;
};

}  // namespace skua::io
