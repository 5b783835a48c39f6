#include "mpi/datatype/datatype.hpp"

#include "mpi/base/error.hpp"
#include "mpi/datatype/shape.hpp"

namespace skua {
namespace {

constinit OptionalMutex name_mutex;

}  // namespace

Datatype::Datatype() = default;
Datatype::Datatype(Predefined handle) : Object(handle), committed_(true), permanent_(true) {}

Datatype::~Datatype() {
  if (const Layout* tiling = tiling_.load(std::memory_order_relaxed); tiling != &layout_) delete tiling;
}

const Layout& Datatype::make_tiling() const {
  auto made = std::make_unique<const Layout>(layout_.tiled(extent_));
  const Layout* of_another_thread = nullptr;
  return tiling_.compare_exchange_strong(of_another_thread, made.get()) ? *made.release()
                                                                        : *of_another_thread;
}

std::optional<Count> Datatype::count_in(std::size_t bytes) const {
  if (bytes == 0) return 0;
  if (size_ == 0 || bytes % size_ != 0) return std::nullopt;
  return static_cast<Count>(bytes / size_);
}

// Measures a prefix of the repeated signature in another unit, unless it ends inside a basic element.
std::optional<std::size_t> Datatype::convert_prefix(std::size_t amount, Measure from, Measure to) const {
  if (amount == 0) return 0;
  if (size_ == 0) return std::nullopt;
  std::size_t result = 0;
  for (const Datatype* type = this;;) {
    result += amount / type->*from * type->*to;
    amount %= type->*from;
    if (amount == 0) return result;
    if (type->members_.empty()) return std::nullopt;
    const Member* member = type->members_.data();
    for (; amount >= member->count * member->type->*from; ++member) {
      amount -= member->count * member->type->*from;
      result += member->count * member->type->*to;
    }
    type = member->type;
  }
}

std::optional<Count> Datatype::basic_elements_in(std::size_t bytes) const {
  return convert_prefix(bytes, &Datatype::size_, &Datatype::basic_elements_);
}

std::size_t Datatype::bytes_of_basic_elements(Count elements) const {
  if (elements < 0) fail(ErrorClass::count, "count is ", elements, "; it must be at least 0");
  if (size_ == 0) return 0;
  checked_product(elements / static_cast<Count>(basic_elements_), static_cast<Count>(size_));
  return *convert_prefix(elements, &Datatype::basic_elements_, &Datatype::size_);
}

void Datatype::commit() const {
  // Other threads may be reading a type that is committed already.
  if (!committed_) committed_ = true;
}

std::string Datatype::name() const {
  const Guard guard(name_mutex);
  return name_;
}

void Datatype::set_name(std::string_view name) const {
  const Guard guard(name_mutex);
  name_ = name;
}

std::string Datatype::description() const {
  if (std::string given = name(); !given.empty()) return given;
  if (size_ == 0) return "an empty datatype";
  if (uniform_type_ == nullptr) return "a datatype of mixed basic types";
  return concat("a datatype made of ", uniform_type_->name());
}

}  // namespace skua
