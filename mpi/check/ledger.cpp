#include "mpi/check/ledger.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "mpi/check/check.hpp"
#include "mpi/check/courier.hpp"
#include "mpi/check/statement.hpp"

namespace skua::check {
namespace {

// One call on one communicator, until this rank has made it and has read all statements about it.
struct Page {
  std::optional<OwnCall> own;
  std::vector<Statement> early;
  std::size_t awaited = 0;
};

// One lane's, and under its lock.
struct Ledger {
  std::unordered_map<ContextId, std::uint64_t> calls_made;
  std::map<std::pair<ContextId, std::uint64_t>, Page> pages;
};

std::vector<Ledger>& ledgers = *new std::vector<Ledger>;

// The ranks of the edges, and those that make sure of a path between any two ranks.
std::vector<int> correspondents(const std::vector<Collective::Edge>& edges, int step,
                                const Communicator& comm) {
  std::vector<int> ranks;
  if (comm.is_inter()) {
    for (int rank = 0; rank < comm.remote_size(); ++rank) ranks.push_back(rank);
    return ranks;
  }
  ranks.reserve(edges.size() + 1);
  for (const Collective::Edge& edge : edges) ranks.push_back(edge.rank);
  const int neighbour = (comm.rank() + step + comm.size()) % comm.size();
  ranks.insert(std::ranges::lower_bound(ranks, neighbour), neighbour);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

// Edges with one rank keep their order. Long lists come sorted.
void sort_by_rank(std::vector<Collective::Edge>& edges) {
  for (auto edge = edges.begin(); edge != edges.end(); ++edge)
    std::rotate(std::ranges::upper_bound(edges.begin(), edge, edge->rank, {}, &Collective::Edge::rank), edge,
                edge + 1);
}

}  // namespace

void create_ledgers() { ledgers.resize(Lane::count()); }

void enter(Collective collective, const Origin& origin, Communicator& comm) {
  sort_by_rank(collective.outgoing);
  sort_by_rank(collective.incoming);
  Lane& lane = comm.lane();
  const Guard guard(lane.mutex);
  Ledger& ledger = ledgers[lane.index()];
  const ContextId context = comm.context(Traffic::user);
  const std::uint64_t number = ++ledger.calls_made[context];
  const auto position = ledger.pages.try_emplace({context, number}).first;
  Page& page = position->second;
  page.awaited = correspondents(collective.incoming, -1, comm).size();
  const OwnCall& own = page.own.emplace(std::move(collective), origin, comm, number);

  for (const int rank : correspondents(own.collective().outgoing, +1, comm)) {
    Statement statement = own.statement_for(rank);
    if (rank == comm.rank() && !comm.is_inter()) {
      page.early.push_back(std::move(statement));
    } else {
      Courier::of(lane).send(comm.remote_group(), rank, statement.encode());
    }
  }
  for (const Statement& statement : page.early) own.compare(statement);
  page.awaited -= std::min(page.awaited, page.early.size());
  page.early.clear();
  if (page.awaited == 0) ledger.pages.erase(position);
}

void read_statement(const Lane& lane, std::span<const std::byte> memo) {
  Statement statement = Statement::decode(memo);
  auto& pages = ledgers[lane.index()].pages;
  const auto position = pages.try_emplace({statement.head.context, statement.head.number}).first;
  Page& page = position->second;
  if (!page.own) return page.early.push_back(std::move(statement));
  page.own->compare(statement);
  if (--page.awaited == 0) pages.erase(position);
}

void forget(const Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  ledgers[comm.lane().index()].calls_made.erase(comm.context(Traffic::user));
}

void close_ledgers() {
  for (int index = 0; index < Lane::count(); ++index) {
    const Guard guard(Lane::at(index).mutex);
    for (const auto& [call, page] : ledgers[index].pages) {
      if (!page.early.empty() && page.early.front().head.is_of_world != 0)
        report_unanswered(page.early.front());
    }
  }
}

}  // namespace skua::check
