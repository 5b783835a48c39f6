#pragma once

#include <optional>
#include <vector>

#include "mpi/base/object.hpp"

namespace skua {

// A key under which a program caches values on objects. It lives while its handle or any value does.
// Each language binding derives from it to call the program's callbacks; they throw if a callback fails.
class Keyval : public Object<Keyval> {
 public:
  enum class Kind { communicator, datatype, window };

  explicit Keyval(Kind kind) : kind_(kind) {}
  virtual ~Keyval() = default;

  Kind kind() const { return kind_; }

  // The value that a duplicate of `owner` gets, if any.
  virtual std::optional<void*> copy_value(HandleIndex owner, void* value) const = 0;
  virtual void delete_value(HandleIndex owner, void* value) const = 0;

 private:
  Kind kind_;
};

// The values cached on one object. No lock is held during a callback, which may use the set.
class AttributeSet {
 public:
  std::optional<void*> get(const Keyval& keyval) const;
  void set(Keyval& keyval, void* value, HandleIndex owner);
  // If the delete callback fails, the value stays.
  void erase(const Keyval& keyval, HandleIndex owner);

  // If a copy callback fails, the values copied before it stay, for the caller to clear().
  void copy_from(const AttributeSet& original, HandleIndex old_owner);
  // Deletes the values in the reverse order of their setting. The destructor calls no callback.
  void clear(HandleIndex owner);

 private:
  struct Attribute {
    Ref<Keyval> keyval;
    void* value;
  };

  std::vector<Attribute> snapshot() const;
  void append(Keyval& keyval, void* value);

  mutable OptionalMutex mutex_;
  std::vector<Attribute> attributes_;
};

// Datatypes lie in a lower layer, so their attributes are kept beside them, by handle index.
AttributeSet& datatype_attributes(HandleIndex datatype);
// Deletes a datatype's attributes, if it has any.
void clear_datatype_attributes(HandleIndex datatype);
// Gives a duplicate the attributes of its original, if that has any.
void copy_datatype_attributes(HandleIndex original, HandleIndex duplicate);

}  // namespace skua
