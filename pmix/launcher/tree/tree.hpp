#pragma once

#include <array>
#include <list>
#include <span>

#include "pmix/launcher/tree/agents.hpp"
#include "pmix/launcher/tree/link.hpp"

namespace skua::launcher {

// One node's place in the tree of daemons. It starts those below it and routes messages, which keep their
// order between any two nodes. A job on one host is a tree of one node, with no link.
class Tree {
 public:
  Tree(EventLoop& loop, const Setup& setup, Agents& agents);

  int self() const { return setup_.self().node; }
  int parent() const { return setup_.parent; }
  // This node, or the child that `node` is or lies below. Otherwise the parent.
  int next_toward(int node) const;

  // `on_end` is called when that link is gone.
  void attach_parent(Link::Files files, Task on_end);
  // Links to some of these nodes, which link to the rest. The head gets a NodesLost for any that fail.
  void grow(std::span<const Contact> nodes);
  // Starts no more daemons, and calls `done` once all children have left or are lost.
  void await_children(Task done);
  void drop_children();

  // A message to this node is handled later, from the loop. `all_nodes` is this one and those below it.
  void send(int to, Message message) { route({{self()}, to, std::move(message)}); }
  void ask(int to, Message question, Reply reply);
  void answer(Sender asker, Answer answer) {
    route({{self(), asker.question}, asker.node, std::move(answer)});
  }

  // Each kind of message has one handler, which may take the Sender as a second argument.
  template <class Kind, class Handler>
  void on(const Handler& handler) {
    handlers_[Message(std::in_place_type<Kind>).index()] = [handler](const Envelope& envelope) {
      if constexpr (std::is_invocable_v<Handler, const Kind&>) {
        handler(std::get<Kind>(envelope.message));
      } else {
        handler(std::get<Kind>(envelope.message), envelope.from);
      }
    };
  }

 private:
  struct Child {
    Contact contact;
    int last_node = 0;
    Agent* agent = nullptr;
    std::optional<Link> link;
    bool is_gone = false;
  };

  void link_to(Child& child, std::span<const Contact> branch);
  void link_ended(Child& child, Link::End end, const std::string& cause);
  void lose(Child& child, const std::string& cause);
  void release(Child& child);
  void route(Envelope envelope);

  EventLoop& loop_;
  const Setup& setup_;
  Agents& agents_;
  std::optional<Link> parent_;
  // By their own numbers.
  std::map<int, Child> children_;
  bool is_closing_ = false;
  Task on_childless_;
  std::array<std::function<void(const Envelope&)>, std::variant_size_v<Message>> handlers_;
  std::map<int, Reply> replies_;
  unsigned questions_ = 0;
};

}  // namespace skua::launcher
