// Turns symmetric addresses into places in a window.

#include "mpi/rma/access.hpp"

#include "mpi/datatype/constructors.hpp"
#include "shmem/engine/static_data.hpp"
#include "shmem/engine/world.hpp"

namespace skua::shmem {
namespace {

Elements elements_at(const void* address, const Transfer& transfer, std::ptrdiff_t stride, const char* name,
                     const char* stride_name) {
  if (transfer.count == 0) return {};
  if (address == nullptr) fail(ErrorClass::buffer, name, " is NULL");
  if (stride < 1) fail(ErrorClass::arg, stride_name, " is ", stride, ", but must be 1 or more");
  Count reach = 0;
  if (__builtin_mul_overflow(transfer.count, stride, &reach) ||
      __builtin_mul_overflow(reach, transfer.width, &reach)) {
    fail(ErrorClass::count, transfer.count, " elements with a stride of ", stride, " do not fit in memory");
  }
  const std::size_t span = reach - (stride - 1) * transfer.width;
  if (stride == 1) return {Buffer::of_bytes(address, span), span};
  const auto width = static_cast<Count>(transfer.width);
  Ref<Datatype> type = make_resized(*make_contiguous(width, Datatype::byte()), 0, stride * width);
  type->commit();
  return {{Buffer::of_bytes(address, 0).address, static_cast<Count>(transfer.count), type.get()}, span, type};
}

// A PE's copy of symmetric elements.
class Target {
 public:
  Target(const Buffer& own, std::size_t span, int pe)
      : exposure_(world().locate(own.address, span)),
        at_{pe, static_cast<Displacement>(exposure_.offset_of(own.address)), own.count, own.type} {}

  const rma::Location& at() const { return at_; }
  rma::Window& window() const { return *exposure_.window; }

  void finish(Return when) const {
    if (when == Return::when_done) window().flush_locally(at_.rank);
  }
  void wake_owner() const {
    if (transport::shm::Alarm* alarm = exposure_.mapped[at_.rank].alarm) alarm->wake();
  }

 private:
  const Exposure& exposure_;
  rma::Location at_;
};

}  // namespace

Elements Elements::destination_of(const Transfer& transfer) {
  return elements_at(transfer.destination, transfer, transfer.strides.destination, "dest", "dst");
}

Elements Elements::source_of(const Transfer& transfer) {
  return elements_at(transfer.source, transfer, transfer.strides.source, "source", "sst");
}

const Exposure* World::find(const volatile void* address) const {
  for (const Exposure& exposure : exposures) {
    if (exposure.holds(address)) return &exposure;
  }
  return nullptr;
}

const Exposure& World::locate(const volatile void* address, std::size_t bytes) const {
  const void* plain = const_cast<const void*>(address);
  const Exposure* exposure = find(address);
  if (exposure == nullptr && is_constant(plain, 1))
    fail(ErrorClass::buffer, plain, " is the address of a constant");
  if (exposure == nullptr) {
    fail(
        ErrorClass::buffer, plain,
        " is not a symmetric address: it is neither in the symmetric heap nor a global or static variable of "
        "the program itself");
  }
  if (const std::size_t room = exposure->bytes - exposure->offset_of(address); bytes > room) {
    fail(ErrorClass::rma_range, "the call spans ", bytes, " bytes from ", plain, ", but the ",
         exposure == &heap() ? "symmetric heap" : "program's static data", " ends after ", room);
  }
  return *exposure;
}

void put_by_window(const Transfer& transfer, int pe, Return when) {
  world().everyone->check(pe);
  if (transfer.count == 0) return;
  const Elements destination = Elements::destination_of(transfer);
  const Target target(destination.buffer, destination.span, pe);
  rma::put(Elements::source_of(transfer).buffer, target.at(), target.window(), rma::Completion::epoch);
  target.finish(when);
  target.wake_owner();
}

void get_by_window(const Transfer& transfer, int pe, Return when) {
  world().everyone->check(pe);
  if (transfer.count == 0) return;
  const Elements destination = Elements::destination_of(transfer);
  const Elements source = Elements::source_of(transfer);
  if (world().find(transfer.source) == nullptr && is_constant(transfer.source, source.span))
    return copy(source.buffer, destination.buffer, source.buffer.bytes());
  const Target target(source.buffer, source.span, pe);
  rma::get(destination.buffer, target.at(), target.window(), rma::Completion::epoch);
  target.finish(when);
}

void update_by_window(const void* address, const Update& update, int pe) {
  world().everyone->check(pe);
  const Datatype& type =
      Datatype::predefined(update.width == 4 ? PredefinedType::mpi_uint32_t : PredefinedType::mpi_uint64_t);
  const auto word_at = [&](const void* word) { return Buffer{Buffer::of_bytes(word, 0).address, 1, &type}; };
  const Target target(word_at(address), update.width, pe);
  if (reinterpret_cast<std::uintptr_t>(address) % update.width != 0)
    fail(ErrorClass::buffer, address, " is not aligned to its type's ", update.width, " bytes");

  const Buffer operand = update.op == Operator::no_op ? Buffer{} : word_at(update.operand);
  const Buffer result = word_at(update.result);
  if (update.expected != nullptr) {
    rma::compare_and_swap(operand, word_at(update.expected), result, target.at(), target.window());
  } else {
    rma::accumulate(operand, update.result != nullptr ? &result : nullptr, target.at(),
                    Op::predefined(update.op), target.window(), rma::Completion::epoch);
  }
  target.finish(Return::when_done);
  target.wake_owner();
}

void flush(int pe) {
  for (const Exposure& exposure : world().exposures) exposure.window->flush(pe);
}

void flush_all() { flush(any_source); }

void stay_responsive() { world().heap().window->sync(); }

bool is_symmetric(const void* address) { return world().find(address) != nullptr || is_constant(address, 1); }

void* pointer_to(const void* address, int pe) {
  if (pe < 0 || pe >= pe_count()) return nullptr;
  const Exposure* exposure = world().find(address);
  if (exposure == nullptr) return is_constant(address, 1) ? const_cast<void*>(address) : nullptr;
  std::byte* base = exposure->mapped[pe].base;
  return base == nullptr ? nullptr : base + exposure->offset_of(address);
}

void* pointer_to(shmem_team_t team, const void* address, int pe) {
  return pointer_to(address, translate(team, pe, SHMEM_TEAM_WORLD));
}

}  // namespace skua::shmem
