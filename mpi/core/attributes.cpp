#include "mpi/core/attributes.hpp"

#include <unordered_map>

namespace skua {
namespace {

OptionalMutex datatype_mutex;

std::unordered_map<HandleIndex, AttributeSet>& datatype_sets() {
  static auto& sets = *new std::unordered_map<HandleIndex, AttributeSet>;
  return sets;
}

AttributeSet* find_datatype_attributes(HandleIndex datatype) {
  const Guard guard(datatype_mutex);
  const auto entry = datatype_sets().find(datatype);
  return entry == datatype_sets().end() ? nullptr : &entry->second;
}

}  // namespace

std::optional<void*> AttributeSet::get(const Keyval& keyval) const {
  const Guard guard(mutex_);
  for (const Attribute& attribute : attributes_) {
    if (attribute.keyval.get() == &keyval) return attribute.value;
  }
  return std::nullopt;
}

void AttributeSet::set(Keyval& keyval, void* value, HandleIndex owner) {
  const Ref<Keyval> kept_through_callback = keyval;
  erase(keyval, owner);
  append(keyval, value);
}

void AttributeSet::erase(const Keyval& keyval, HandleIndex owner) {
  const std::optional<void*> value = get(keyval);
  if (!value) return;
  const Ref<const Keyval> kept_through_callback = keyval;
  keyval.delete_value(owner, *value);
  const Guard guard(mutex_);
  std::erase_if(attributes_, [&](const Attribute& attribute) { return attribute.keyval.get() == &keyval; });
}

void AttributeSet::copy_from(const AttributeSet& original, HandleIndex old_owner) {
  for (const Attribute& attribute : original.snapshot()) {
    // An earlier callback may have deleted or replaced this value.
    const std::optional<void*> value = original.get(*attribute.keyval);
    if (!value) continue;
    if (const auto copy = attribute.keyval->copy_value(old_owner, *value)) append(*attribute.keyval, *copy);
  }
}

void AttributeSet::clear(HandleIndex owner) {
  // A callback may set new values, which are then deleted in their turn.
  for (auto pending = snapshot(); !pending.empty(); pending = snapshot()) {
    for (; !pending.empty(); pending.pop_back()) erase(*pending.back().keyval, owner);
  }
}

std::vector<AttributeSet::Attribute> AttributeSet::snapshot() const {
  const Guard guard(mutex_);
  return attributes_;
}

void AttributeSet::append(Keyval& keyval, void* value) {
  const Guard guard(mutex_);
  attributes_.push_back({keyval, value});
}

AttributeSet& datatype_attributes(HandleIndex datatype) {
  const Guard guard(datatype_mutex);
  return datatype_sets()[datatype];
}

void clear_datatype_attributes(HandleIndex datatype) {
  AttributeSet* attributes = find_datatype_attributes(datatype);
  if (attributes == nullptr) return;
  attributes->clear(datatype);
  const Guard guard(datatype_mutex);
  datatype_sets().erase(datatype);
}

void copy_datatype_attributes(HandleIndex original, HandleIndex duplicate) {
  if (const AttributeSet* attributes = find_datatype_attributes(original)) {
    datatype_attributes(duplicate).copy_from(*attributes, original);
  }
}

}  // namespace skua
