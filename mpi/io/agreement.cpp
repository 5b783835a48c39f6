#include "mpi/io/agreement.hpp"

#include <algorithm>

#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/launch.hpp"
#include "mpi/datatype/short_vector.hpp"

namespace skua::io {
namespace {

// A failure on its way to the other ranks.
struct Notice {
  ErrorClass error_class{};
  char text[508]{};
};

Task agree_and_maximize(const coll::Call& call, const Attempt* const& attempt,
                        const std::span<std::int64_t>& values) {
  const std::optional<Error>& own = attempt->error();
  ShortVector<std::int64_t, 16> votes;
  std::int64_t* const first_vote = votes.resize(1 + values.size());
  // The lowest rank that failed has the most ranks from itself on.
  std::int64_t& ranks_from_failure = *first_vote = own ? call.size - call.rank : 0;
  std::ranges::copy(values, first_vote + 1);
  co_await maximize(call, {first_vote, votes.size()});
  if (ranks_from_failure == 0) {
    std::copy_n(first_vote + 1, values.size(), values.begin());
    co_return;
  }

  const int failed_rank = call.size - static_cast<int>(ranks_from_failure);
  Notice notice;
  if (own) {
    notice.error_class = own->error_class();
    std::string_view(own->what()).copy(notice.text, sizeof notice.text - 1);
  }
  co_await coll::algorithms::binomial_bcast(call, Buffer::of_bytes(&notice, sizeof notice), failed_rank);
  if (own) throw Error(*own);
  fail(notice.error_class, "on rank ", failed_rank, " of the file's group: ", notice.text);
}

}  // namespace

Task maximize(const coll::Call& call, std::span<std::int64_t> values) {
  if (call.size == 1) co_return;
  const Datatype& type = Datatype::predefined(PredefinedType::mpi_int64_t);
  const Buffer buffer{reinterpret_cast<std::byte*>(values.data()), std::ssize(values), &type};
  const Reducer maximum(Op::predefined(Operator::max), type);
  const coll::Reduction reduction(buffer, &buffer, maximum);
  co_await coll::algorithms::butterfly_allreduce(call, reduction);
}

Task agree(const coll::Call& call, const Attempt& attempt) {
  const Attempt* const own = &attempt;
  const std::span<std::int64_t> nothing;
  co_await agree_and_maximize(call, own, nothing);
}

void agree(Communicator& comm, const Attempt& attempt, std::span<std::int64_t> values) {
  coll::launch(coll::Form::blocking, comm, agree_and_maximize, &attempt, values);
}

void agree_on(Communicator& comm, const Attempt& attempt, const char* name, std::int64_t value) {
  std::int64_t extremes[] = {value, ~value};
  agree(comm, attempt, extremes);
  if (extremes[0] != ~extremes[1]) fail(ErrorClass::not_same, name, " must be the same on all ranks");
}

}  // namespace skua::io
