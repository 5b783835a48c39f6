#include "pmix/client/bulletin.hpp"

#include <array>
#include <mutex>

#include "pmix/client/job.hpp"
#include "pmix/client/library.hpp"
#include "pmix/client/services.hpp"

namespace skua::pmix {
namespace {

constinit std::mutex mutex;
void (*listener)(const Notice&) = nullptr;
unsigned notices_heard = 0;

// A rank may be a script that runs several programs in turn. All of them have the same contexts.
unsigned count_earlier_programs() {
  const std::string key = concat("skua.program.", join().name, '.', join().rank, '.');
  unsigned count = 0;
  while (!publish(concat(key, count), "started")) ++count;
  return count;
}

// What follows a notice that this process posts: its job, and its program's place among the job's.
const std::string& own_signature() {
  static const auto& signature = *new std::string(concat(' ', join().name, ' ', count_earlier_programs()));
  return signature;
}

bool is_from_another_program(std::string_view text) {
  const std::string_view own = own_signature();
  return !text.ends_with(own) && text.find(own.substr(0, own.rfind(' ') + 1)) != std::string_view::npos;
}

pmix_status_t ask_for_next();

void on_answer(pmix_status_t status, pmix_pdata_t* found, std::size_t count, void* /*context*/) {
  const std::lock_guard lock(mutex);
  if (listener == nullptr || status != PMIX_SUCCESS || count != 1 || found->value.type != PMIX_STRING) return;
  if (const char* text = found->value.data.string; !is_from_another_program(text)) listener(Notice::of(text));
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

void post_notice(const Notice& notice) {
  publish(std::string(bulletin_key), notice.text() + own_signature());
}

void follow_bulletin(void (*hear)(const Notice&)) {
  own_signature();  // PMIx's thread must not be the first to ask
  const std::lock_guard lock(mutex);
  listener = hear;
  check(ask_for_next(), "cannot ask mpirun to tell of failures");
}

void stop_following_bulletin() {
  const std::lock_guard lock(mutex);
  listener = nullptr;
}

}  // namespace skua::pmix
