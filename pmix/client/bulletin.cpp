#include "pmix/client/bulletin.hpp"

#include <array>
#include <mutex>

#include "pmix/client/library.hpp"
#include "pmix/client/services.hpp"

namespace skua::pmix {
namespace {

constinit std::mutex mutex;
void (*listener)(const Notice&) = nullptr;
unsigned notices_heard = 0;

pmix_status_t ask_for_next();

void on_answer(pmix_status_t status, pmix_pdata_t* found, std::size_t count, void* /*context*/) {
  const std::lock_guard lock(mutex);
  if (listener == nullptr || status != PMIX_SUCCESS || count != 1 || found->value.type != PMIX_STRING) return;
  listener(Notice::of(found->value.data.string));
  ++notices_heard;
  ask_for_next();  // it fails only if mpirun is gone
}

// Asking, unlike PMIx's events, keeps the order and loses nothing that came before this process.
pmix_status_t ask_for_next() {
  std::string key = concat(bulletin_key, notices_heard);
  std::array<char*, 2> keys{key.data(), nullptr};
  return PMIx_Lookup_nb(keys.data(), nullptr, 0, on_answer, nullptr);
}

}  // namespace

void post_notice(const Notice& notice) { publish(std::string(bulletin_key), notice.text()); }

void follow_bulletin(void (*hear)(const Notice&)) {
  const std::lock_guard lock(mutex);
  listener = hear;
  check(ask_for_next(), "cannot ask mpirun to tell of failures");
}

void stop_following_bulletin() {
  const std::lock_guard lock(mutex);
  listener = nullptr;
}

}  // namespace skua::pmix
