#include "mpi/check/statement.hpp"

#include <algorithm>
#include <cstring>

#include "mpi/base/hash.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/p2p/inspector.hpp"

namespace skua::check {
namespace {

constexpr std::size_t most_edges = 12;
constexpr std::size_t most_values = 128;
static_assert(sizeof(Statement::Head) + most_edges * sizeof(Signature) + most_values * sizeof(Count) <=
              p2p::memo_limit);
static_assert(std::has_unique_object_representations_v<Statement::Head>);

std::span<const Collective::Edge> edges_with(int rank, const std::vector<Collective::Edge>& edges) {
  const auto found = std::ranges::equal_range(edges, rank, {}, &Collective::Edge::rank);
  return {found.begin(), std::min(found.size(), most_edges)};
}

std::string root_deed(int root) {
  if (root == root_rank || root == proc_null) return root == root_rank ? "has MPI_ROOT" : "has MPI_PROC_NULL";
  return concat("has root ", root);
}

std::string op_deed(int op) {
  const auto kind = static_cast<Operator>(op);
  return concat("has ", kind == Operator::none ? "a user-defined operation" : Op::predefined(kind).name());
}

std::string in_place_deed(int is_in_place) {
  return is_in_place != 0 ? "has MPI_IN_PLACE" : "has a send buffer";
}

bool differ(int first, int second) { return first >= 0 && second >= 0 && first != second; }

}  // namespace

std::vector<std::byte> Statement::encode() const {
  std::vector<std::byte> memo(sizeof head + std::span(edges).size_bytes() + std::span(values).size_bytes());
  auto next = memo.begin();
  for (const auto part : {std::as_bytes(std::span(&head, 1)), std::as_bytes(std::span(edges)),
                          std::as_bytes(std::span(values))})
    next = std::ranges::copy(part, next).out;
  return memo;
}

Statement Statement::decode(std::span<const std::byte> memo) {
  const auto take = [&](std::span<std::byte> part) {
    std::ranges::copy(memo.first(part.size()), part.begin());
    memo = memo.subspan(part.size());
  };
  Statement statement;
  take(std::as_writable_bytes(std::span(&statement.head, 1)));
  statement.edges.resize(statement.head.edges);
  statement.values.resize(statement.head.values);
  take(std::as_writable_bytes(std::span(statement.edges)));
  take(std::as_writable_bytes(std::span(statement.values)));
  return statement;
}

OwnCall::OwnCall(Collective collective, const Origin& origin, const Communicator& comm, std::uint64_t number)
    : collective_(std::move(collective)),
      head_{.needs_answer = comm.group().session() == 0 && !collective_.gist,
            .rank = comm.rank(),
            .context = comm.context(Traffic::user),
            .number = number,
            .origin = origin,
            .root = collective_.root},
      place_(describe(comm)),
      is_inter_(comm.is_inter()) {
  if (collective_.op) head_.op = static_cast<std::int8_t>(*collective_.op);
  if (collective_.is_in_place) head_.is_in_place = *collective_.is_in_place ? 1 : 0;
  for (const Agreed& argument : collective_.agreed) {
    values_.push_back(std::ssize(argument.values));
    values_.insert(values_.end(), argument.values.begin(), argument.values.end());
  }
  for (const Count value : values_) head_.hash_of_values = mix(head_.hash_of_values, value);
  values_.resize(std::min(values_.size(), most_values));
  head_.values = values_.size();
}

Statement OwnCall::statement_for(int rank) const {
  Statement statement{head_, {}, values_};
  for (const Collective::Edge& edge : edges_with(rank, collective_.outgoing))
    statement.edges.push_back(edge.signature);
  statement.head.edges = statement.edges.size();
  return statement;
}

void OwnCall::refuse(Topic topic, std::string_view what, const Statement& theirs, std::string their_deed,
                     std::string own_deed) const {
  Side first{theirs.head.origin, std::move(their_deed)};
  Side second{head_.origin, std::move(own_deed)};
  if (second.origin.rank < first.origin.rank) std::swap(first, second);
  report(topic, concat("the ", what, " differ in collective call ", theirs.head.number, " on ", place_),
         {first, second});
}

// Across an intercommunicator, one group names the root, and in the other only the root has MPI_ROOT.
bool OwnCall::has_same_root(const Statement::Head& theirs) const {
  if (!is_inter_ || head_.root == undefined) return theirs.root == head_.root;
  const auto& [naming, named] = head_.root >= 0 ? std::tie(head_, theirs) : std::tie(theirs, head_);
  return naming.root >= 0 && named.root == (naming.root == named.rank ? root_rank : proc_null);
}

void OwnCall::refuse_values(const Statement& theirs) const {
  const auto [own, other] = std::ranges::mismatch(values_, theirs.values);
  std::size_t position = own - values_.begin();
  for (const Agreed& argument : collective_.agreed) {
    if (own == values_.end() || other == theirs.values.end()) break;
    if (position > argument.values.size()) {
      position -= argument.values.size() + 1;
      continue;
    }
    const auto deed = [&](Count value) {
      if (position == 0) return concat("has ", value, " entries in ", argument.name);
      return concat("has ", argument.name, argument.is_array ? concat('[', position - 1, ']') : "", " = ",
                    value);
    };
    refuse(Topic::collectives, "arguments", theirs, deed(*other), deed(*own));
  }
  const std::string deed = concat("has other values far into ", collective_.agreed.back().name);
  refuse(Topic::collectives, "arguments", theirs, deed, deed);
}

void OwnCall::compare(const Statement& theirs) const {
  const Statement::Head& head = theirs.head;
  const auto refuse_field = [&](const char* what, auto deed, auto field) {
    refuse(Topic::collectives, what, theirs, deed(head.*field), deed(head_.*field));
  };
  if (head.origin.function() != head_.origin.function())
    refuse(Topic::collectives, "functions", theirs, "is called", "is called");
  if (!has_same_root(head)) refuse_field("roots", root_deed, &Statement::Head::root);
  if (differ(head.op, head_.op)) refuse_field("operations", op_deed, &Statement::Head::op);
  if (differ(head.is_in_place, head_.is_in_place))
    refuse_field("uses of MPI_IN_PLACE", in_place_deed, &Statement::Head::is_in_place);

  const std::span<const Collective::Edge> expected = edges_with(head.rank, collective_.incoming);
  const std::size_t edges = std::max(expected.size(), theirs.edges.size());
  if (head.hash_of_values != head_.hash_of_values && (edges != 0 || !collective_.agrees_along_edges))
    refuse_values(theirs);
  for (std::size_t edge = 0; edge < edges; ++edge) {
    const Signature sent = edge < theirs.edges.size() ? theirs.edges[edge] : Signature();
    const Signature wanted = edge < expected.size() ? expected[edge].signature : Signature();
    const std::optional<Topic> topic = sent.conflict_with(wanted);
    if (!topic) continue;
    const char* what = *topic == Topic::collectives ? "amounts of data" : "types";
    if (!collective_.edges_are_blocks)
      refuse(*topic, what, theirs, concat("has ", sent.describe()), concat("has ", wanted.describe()));
    refuse(*topic, what, theirs, concat("sends ", sent.describe(), " to rank ", head_.origin.rank),
           concat("receives ", wanted.describe(), " from rank ", head.origin.rank));
  }
}

void report_unanswered(const Statement& theirs) {
  report(Topic::collectives, "a collective was not called by all ranks of its communicator",
         {{theirs.head.origin, concat("is collective call ", theirs.head.number, " on it")},
          {Origin::of(*UserCall::current()), "is reached without that call"}});
}

}  // namespace skua::check
