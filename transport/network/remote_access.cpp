// Reads, writes and atomics on another process's memory. Short ones go by way of their parcel, which spares
// the library from registering the program's memory.

#include <cstring>

#include "mpi/base/error.hpp"
#include "transport/network/network_transport.hpp"
#include "transport/processes.hpp"

namespace skua::transport::network {

using Errand = Parcel::Errand;

std::unique_ptr<RemoteKey> Circuit::import_key(std::string_view key) {
  std::unique_ptr<RemoteKey> imported = link().import_key(key);
  if (imported) return imported;
  fail(ErrorClass::other, "cannot reach the memory of ", describe(id_.value()), ": ",
       transport_.worker_.failure());
}

void Circuit::read(const Memory& into, RemoteAddress from, Callback done) {
  Parcel& parcel = take_transfer(Errand::read, into, done);
  if (is_short(into)) parcel.result = into.address;
  dispatch_to(from, parcel);
}

void Circuit::write(const Memory& from, RemoteAddress to, Callback done) {
  Parcel& parcel = take_transfer(Errand::write, from, done);
  if (is_short(from)) std::memcpy(parcel.body().data(), from.address, from.bytes);
  dispatch_to(to, parcel);
}

void Circuit::update(const Atomic& atomic, std::byte* result, RemoteAddress at, Callback done) {
  Parcel& parcel = take_parcel(Errand::update, sizeof atomic, done);
  new (parcel.body().data()) Atomic(atomic);
  parcel.result = result;
  dispatch_to(at, parcel);
}

void Circuit::flush(Callback flushed) { dispatch(take_parcel(Errand::flush, 0, flushed)); }

Parcel& Circuit::take_transfer(Errand errand, const Memory& local, Callback done) {
  Parcel& parcel = take_parcel(errand, is_short(local) ? local.bytes : 0, done);
  if (!is_short(local)) parcel.apart = local;
  transport_.count(local, errand == Errand::write);
  return parcel;
}

void Circuit::dispatch_to(RemoteAddress remote, Parcel& parcel) {
  parcel.remote = remote;
  ++transport_.remote_operations_;
  dispatch(parcel);
}

}  // namespace skua::transport::network
