#include "mpi/check/ledger.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <unordered_map>

#include "mpi/check/check.hpp"
#include "mpi/check/courier.hpp"
#include "mpi/check/statement.hpp"

namespace skua::check {
namespace {

// A multiple of the number of calls in most loops.
constexpr std::uint64_t lap = 60;

// One communicator's calls.
struct Book {
  // The call that `number` is or would repeat, or null.
  const OwnCall* precedent(std::uint64_t number) const {
    const OwnCall* call = last_lap.empty() ? nullptr : last_lap[number % lap].get();
    return call != nullptr && call->number() <= number ? call : nullptr;
  }

  std::uint64_t calls_made = 0;
  // After the first lap, the calls with a gist are kept here and have no page.
  std::vector<std::unique_ptr<const OwnCall>> last_lap;
};

// One call on one communicator, until this rank has made it and has read all statements about it.
struct Page {
  std::unique_ptr<const OwnCall> own;
  std::vector<Statement> early;
  std::size_t awaited = 0;
};

// One lane's, and under its lock.
struct Ledger {
  std::unordered_map<ContextId, Book> books;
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

// A fault ends a call on some ranks and not on others, and from there on they rightly go different ways. One
// that has yet to hear of it does not, and is compared with those alone.
bool is_struck(Communicator& comm) {
  if (!faults::any()) return false;
  comm.lane().heed_faults();
  return comm.health.is_revoked() || !comm.health.failed().empty();
}

// Compares a call with the statements that have come before it, and gives their number.
std::size_t read_early(Ledger& ledger, ContextId context, std::uint64_t number, const OwnCall& own) {
  const auto page = ledger.pages.extract({context, number});
  if (!page) return 0;
  for (const Statement& statement : page.mapped().early) own.compare(statement);
  return page.mapped().early.size();
}

// Gives the number of statements that are for this rank itself, which it has compared.
std::size_t send_statements(const OwnCall& own, Communicator& comm) {
  std::size_t kept = 0;
  for (const int rank : correspondents(own.collective().outgoing, +1, comm)) {
    const Statement statement = own.statement_for(rank);
    if (rank == comm.rank() && !comm.is_inter()) {
      own.compare(statement);
      ++kept;
    } else {
      Courier::of(comm.lane()).send(comm.remote_group(), rank, statement.encode());
    }
  }
  return kept;
}

}  // namespace

void create_ledgers() { ledgers.resize(Lane::count()); }

bool enter_repeat(const Gist& gist, Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  Ledger& ledger = ledgers[comm.lane().index()];
  const ContextId context = comm.context(Traffic::user);
  Book& book = ledger.books[context];
  const OwnCall* precedent = book.precedent(book.calls_made + 1);
  if (precedent == nullptr || precedent->collective().gist != gist || is_struck(comm)) return false;
  ++book.calls_made;
  if (!ledger.pages.empty()) read_early(ledger, context, book.calls_made, *precedent);
  return true;
}

void enter(Collective collective, const Origin& origin, Communicator& comm) {
  sort_by_rank(collective.outgoing);
  sort_by_rank(collective.incoming);
  const Guard guard(comm.lane().mutex);
  if (is_struck(comm)) return;
  Ledger& ledger = ledgers[comm.lane().index()];
  const ContextId context = comm.context(Traffic::user);
  Book& book = ledger.books[context];
  const std::uint64_t number = ++book.calls_made;
  auto own = std::make_unique<const OwnCall>(std::move(collective), origin, comm, number);
  const std::size_t kept = send_statements(*own, comm);
  const std::size_t read = kept + read_early(ledger, context, number, *own);

  if (number > lap && own->collective().gist) {
    book.last_lap.resize(lap);
    book.last_lap[number % lap] = std::move(own);
    return;
  }
  if (!book.last_lap.empty()) book.last_lap[number % lap].reset();
  const std::size_t expected = correspondents(own->collective().incoming, -1, comm).size();
  if (read < expected) ledger.pages[{context, number}] = {std::move(own), {}, expected - read};
}

void read_statement(const Lane& lane, std::span<const std::byte> memo) {
  Statement statement = Statement::decode(memo);
  const Statement::Head& head = statement.head;
  auto& [books, pages] = ledgers[lane.index()];
  if (const auto page = pages.find({head.context, head.number}); page != pages.end() && page->second.own) {
    page->second.own->compare(statement);
    if (--page->second.awaited == 0) pages.erase(page);
    return;
  }
  if (const auto book = books.find(head.context);
      book != books.end() && head.number <= book->second.calls_made) {
    if (const OwnCall* precedent = book->second.precedent(head.number)) return precedent->compare(statement);
    if (head.needs_answer == 0) return;
  }
  pages[{head.context, head.number}].early.push_back(std::move(statement));
}

void forget(const Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  ledgers[comm.lane().index()].books.erase(comm.context(Traffic::user));
}

void close_ledgers() {
  if (faults::any()) return;
  for (int index = 0; index < Lane::count(); ++index) {
    const Guard guard(Lane::at(index).mutex);
    for (const auto& [call, page] : ledgers[index].pages) {
      if (!page.early.empty() && page.early.front().head.needs_answer != 0)
        report_unanswered(page.early.front());
    }
  }
}

}  // namespace skua::check
